"""The result of sampling a topic model. Each method hands its work to a plain function."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike
from wordurn._core.notebook import notebook_html
from wordurn._core.parallel import Execution, is_dask_frame
from wordurn._core.seeds import RandomSeed
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.shards.corpus import ShardedCorpus
from wordurn._covariates.groups import Bins
from wordurn._engine.options import RunOptions
from wordurn._posterior.bound import DRAWS, SWEEPS, AnyTopicModel, BoundModel, Effort, NewDocuments
from wordurn._posterior.posterior import Posterior
from wordurn._topics import exports
from wordurn._topics.diagnosis.diagnostics import Diagnostics, diagnose
from wordurn._topics.diagnosis.methods import methods
from wordurn._topics.effects.clusters import ClusterChoice
from wordurn._topics.effects.correlations import correlations
from wordurn._topics.effects.effects import Effects
from wordurn._topics.effects.prevalence import prevalence
from wordurn._topics.effects.trends import trends
from wordurn._topics.effects.wording import wording
from wordurn._topics.fitted import DocumentValues, Fitted, Relevance, Topics
from wordurn._topics.names import NewNames, carry_names, rename, with_saved_names
from wordurn._topics.prediction import answers, lazy
from wordurn._topics.prediction.perplexity import Perplexity
from wordurn._topics.quality import scores
from wordurn._topics.summaries import retrieval
from wordurn._topics.summaries import tables as summaries
from wordurn._topics.summaries.detail import Detail

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client


class Fit:
    """Posterior draws of a topic model, with the same topic numbers in every chain.

    `LDA.sample` and `load` make one. Its topics are those that most chains found. An *interval* is
    a central credible interval, over the chains in which its topic recurs. Every table that names
    topics also has the columns `chains`, the number of those chains, and `reliable`, which says
    whether a fit with another seed can be expected to have the topic too. Once any topic has a
    name, from `rename` or from seed words, they have the column `name` as well.

    Examples
    --------
    >>> import wordurn as wu
    >>> corpus = wu.Corpus.from_tokens([["ship", "sail", "ship"], ["corn", "farm", "corn"]] * 10)
    >>> fit = wu.LDA(2).sample(corpus, random_seed=1, progressbar=False)
    >>> sorted(fit.topics(top=2)["terms"])
    [['corn', 'farm'], ['ship', 'sail']]
    >>> fit.transform([["sail", "ship"]]).shape
    (1, 2)
    """

    def __init__(self, bound: BoundModel, posterior: Posterior) -> None:
        self._fitted, self._posterior = Fitted(bound, posterior), posterior

    @classmethod
    def _of(cls, fitted: Fitted) -> "Fit":
        fit = cls(fitted.bound, fitted.posterior)
        fit._fitted = fitted
        return fit

    @classmethod
    def _sampled(cls, bound: BoundModel, options: RunOptions) -> "Fit":
        """The body of every topic model's `sample`. A checkpoint's topics keep their names."""
        trace, checkpoint = bound.run(options)
        fitted = Fitted(bound, replace(bound.posterior(trace), cores=options.cores))
        if checkpoint is not None:
            fitted = with_saved_names(fitted, checkpoint.path, checkpoint.groups)
            if checkpoint.added_columns:
                fitted = fitted.with_columns(checkpoint.added_columns)
        return cls._of(fitted)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            hint = " `rename` gives one with named topics." if "name" in name else ""
            raise AttributeError(f"Cannot set {name}: a Fit does not change.{hint}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        corpus, when = self.corpus, self._posterior.trace.cut_short
        cut = f", cut short {when}" if when else ""
        return (
            f"<Fit of {self.model} to {corpus.n_documents:,} documents and {corpus.n_tokens:,} "
            f"tokens: {self.n_chains} chains × {self.n_draws:,} draws{cut}>"
        )

    def _repr_html_(self) -> str:
        return notebook_html(repr(self)[1:-1], self.topics())

    # The run

    @property
    def model(self) -> AnyTopicModel:
        """The model that was sampled."""
        return self._fitted.bound.model

    @property
    def corpus(self) -> Corpus:
        """The documents that it was sampled on. Only `with_metadata` changes a fit's metadata."""
        return self._fitted.corpus._snapshot()

    @property
    def n_chains(self) -> int:
        """The number of independent chains."""
        return self._posterior.n_chains

    @property
    def n_draws(self) -> int:
        """Draws kept from each chain."""
        return self._posterior.n_draws

    @property
    def kernel(self) -> str:
        """The kernel that ran, such as "lanes", "sparse" or "partial"."""
        return self._posterior.trace.settings.kernel

    @property
    def random_seed(self) -> int:
        """The seed that repeats this fit."""
        return self._posterior.seed

    def diagnostics(self) -> Diagnostics:
        """Say in plain words which topics can be relied on, and whether the chains agree.

        Returns
        -------
        Diagnostics
            Print it for the findings. Its attributes hold the figures.
        """
        return diagnose(self._fitted)

    def methods(self) -> str:
        """Say how the fit was made, in a paragraph to adapt for a paper.

        Returns
        -------
        str
            The preprocessing, the model and its priors, the sampler with its seed, how far the
            chains agree, the effects of any `prevalence`, and the versions of the software that
            sampled them. `Effects.methods` does the same for other effects.
        """
        if self._fitted.bound.design is not None:
            return self.effects().methods()
        return methods(self._fitted, self.diagnostics())

    def extend(
        self,
        draws: int,
        *,
        cores: int | None = None,
        progressbar: bool = True,
        client: "Client | None" = None,
    ) -> "Fit":
        """Sample on, as if the run had never stopped.

        Parameters
        ----------
        draws : int
            How many more to keep from each chain.
        cores, progressbar, client
            As in `LDA.sample`.

        Returns
        -------
        Fit
            A new fit. Its chains are aligned afresh, so topic numbers may change. Each name goes
            to its topic's match, with a warning if that is no longer the same topic.
        """
        bound, draws = self._fitted.bound, checks.whole_number("draws", draws, least=1)
        longer = bound.extend(self._posterior, draws, Execution(cores, client, progressbar))
        return self._of(carry_names(self._fitted, Fitted(bound, longer)))

    def rename(self, names: NewNames) -> "Fit":
        """Name topics, for every table, plot, export and page. `save` keeps the names.

        Wherever a topic is asked for, its name will then do. Numbers still index every table.

        Parameters
        ----------
        names : mapping, pandas.Series, str or path
            New names, by each topic's number or present name. None or "" takes a name away, and
            other topics keep theirs. Or the file of names that the page of `report` saves.

        Returns
        -------
        Fit
            A new fit with the same draws.

        Examples
        --------
        >>> import wordurn as wu
        >>> corpus = wu.Corpus.from_tokens([["ship", "sail", "ship"], ["corn", "farm", "corn"]] * 9)
        >>> fit = wu.LDA(2).sample(corpus, random_seed=1, progressbar=False)
        >>> fit = fit.rename({fit.phi["ship"].idxmax(): "sea"})
        >>> fit.topic_terms("sea", top=2).index.get_level_values("term").tolist()
        ['ship', 'sail']
        """
        return self._of(rename(self._fitted, names))

    def with_metadata(self, columns: Mapping[str, DocumentValues] | pd.DataFrame) -> "Fit":
        """Add columns to the metadata, or replace them. `save` keeps them.

        Parameters
        ----------
        columns : mapping or pandas.DataFrame
            One value a document for each name. A Series or DataFrame is matched by id. A column
            that the model was fitted on cannot be replaced.

        Returns
        -------
        Fit
            A new fit with the same draws.

        Examples
        --------
        >>> import wordurn as wu
        >>> corpus = wu.Corpus.from_tokens([["ship", "sail", "ship"], ["corn", "farm", "corn"]] * 9)
        >>> fit = wu.LDA(2).sample(corpus, random_seed=1, progressbar=False)
        >>> fit.with_metadata({"place": ["coast", "plain"] * 9}).prevalence("place").shape[0]
        4
        """
        return self._of(self._fitted.with_columns(columns))

    # Posterior means

    @property
    def theta(self) -> pd.DataFrame:
        """Posterior mean topic proportions, as documents × topics."""
        return pd.DataFrame(self._posterior.theta.mean, self.corpus.ids, self._fitted.topic_index)

    @property
    def phi(self) -> pd.DataFrame:
        """Posterior mean term probabilities, as topics × terms."""
        fitted = self._fitted
        return pd.DataFrame(self._posterior.phi.mean, fitted.topic_index, fitted.term_index)

    @property
    def alpha(self) -> "pd.Series[float]":
        """Each topic's alpha: the model's own, or the mean of what the chains learned."""
        alpha = self._posterior.concentration(self._posterior.theta, "alpha")
        return pd.Series(alpha, self._fitted.topic_index, name="alpha")

    @property
    def beta(self) -> float | pd.DataFrame:
        """The model's beta, or the mean of what was learned. Topics × terms unless symmetric."""
        beta, fitted = self._posterior.concentration(self._posterior.phi, "beta"), self._fitted
        return (
            pd.DataFrame(beta, fitted.topic_index, fitted.term_index) if beta.ndim else float(beta)
        )

    @property
    def concentration(self) -> pd.DataFrame:
        """How closely versions keep to their parents, as topics × levels. Small ones vary most."""
        own = self._posterior.variables.get("concentration")
        if own is None or "level" not in own.dims:
            raise InputError("Only LDA with bursty, content or drift has a concentration.")
        levels = pd.Index(list(own.coords["level"]), name="level")
        return pd.DataFrame(
            self._posterior["concentration"].mean.T, self._fitted.topic_index, levels
        )

    # Topics, documents and words

    def topics(
        self, *, top: int = 10, relevance: Relevance = None, prob: float = 0.9, mcse: bool = False
    ) -> pd.DataFrame:
        """List the topics: how large each is, how stable, and its top terms.

        Parameters
        ----------
        top : int
            How many terms to list.
        relevance : float or "frex", optional
            By default a term's probability is weighted by how far the topic has it to itself, so
            that words which all topics use head no list. 1 ranks by probability alone, 0 by
            probability over corpus frequency, and "frex" by frequency and exclusivity, as stm does.
        prob : float
            The mass of each interval.
        mcse : bool
            Add each estimate's Monte Carlo standard error, from the spread of the chains.

        Returns
        -------
        pandas.DataFrame
            A row for each topic. The columns are `name`, if any topic has one; `share` of
            the tokens, with `lower` and `upper`; the number of `chains` in which it recurs;
            its mean `overlap`, from 0 to 1, with its counterparts in the other chains; whether
            it is `reliable`; and a list of `terms`. The interval of a topic that half of the
            chains or more lack starts at zero.

        References
        ----------
        - Sievert and Shirley (2014). LDAvis: a method for visualizing and interpreting topics.
        - Bischof and Airoldi (2012). Summarizing topical content with word frequency and
          exclusivity.
        """
        return summaries.topics(self._fitted, top, relevance, Detail(prob, mcse))

    def topic_terms(
        self,
        topics: Topics = None,
        *,
        top: int | None = 10,
        relevance: Relevance = 1.0,
        prob: float = 0.9,
        mcse: bool = False,
        at: Mapping[str, object] | None = None,
    ) -> pd.DataFrame:
        """Give the top terms of topics, each with its probability and interval.

        Parameters
        ----------
        topics : int, str or iterable of them, optional
            Topics by number or name. By default, all.
        top : int or None
            How many terms to give. None gives every term that occurs.
        relevance, prob, mcse
            As in `topics`, but terms are ranked by their probability unless you say otherwise.
        at : mapping, optional
            Where the model gives each topic versions, such as one for each party: the one to
            show, as in {"party": "D"}. The others are averaged, weighted by their tokens.

        Returns
        -------
        pandas.DataFrame
            Indexed by topic and term, best first, with `rank`, `probability`, `lower` and
            `upper`.
        """
        return summaries.topic_terms(self._fitted, topics, top, relevance, Detail(prob, mcse), at)

    def document_topics(
        self,
        documents: Hashable | Iterable[Hashable] | None = None,
        *,
        top: int | None = None,
        prob: float = 0.9,
        mcse: bool = False,
    ) -> pd.DataFrame:
        """Give each topic's proportion of each document, with its interval.

        `theta` holds the same means as a wide table.

        Parameters
        ----------
        documents : id or iterable of ids, optional
            By default, all.
        top : int, optional
            Keep only each document's largest topics, largest first.
        prob, mcse
            As in `topics`.

        Returns
        -------
        pandas.DataFrame
            Indexed by document and topic, with `proportion`, `lower`, `upper` and the
            metadata.
        """
        return summaries.document_topics(self._fitted, documents, top, Detail(prob, mcse))

    def top_documents(
        self,
        topics: Topics = None,
        *,
        top: int = 5,
        excerpt: int = 200,
        prob: float = 0.9,
        mcse: bool = False,
    ) -> pd.DataFrame:
        """Give the documents with the largest proportion of each topic, but no empty one.

        Parameters
        ----------
        topics : int, str or iterable of them, optional
            Topics by number or name. By default, all.
        top : int
            How many documents to give for each.
        excerpt : int
            The most characters to quote from each. 0 leaves the column out.
        prob, mcse
            As in `topics`.

        Returns
        -------
        pandas.DataFrame
            Indexed by topic and document, with the columns of `document_topics`. If the corpus kept
            its texts, `excerpt` is the passage with the most of the topic's words.
        """
        return summaries.top_documents(self._fitted, topics, top, excerpt, Detail(prob, mcse))

    def word_topics(
        self, document: Hashable, *, top: int | None = 1, prob: float = 0.9, mcse: bool = False
    ) -> pd.DataFrame:
        """Give the likeliest topic of each token of one document.

        Parameters
        ----------
        document : id
            The document.
        top : int or None
            Rows for each token, likeliest first. None gives every topic.
        prob, mcse
            As in `topics`.

        Returns
        -------
        pandas.DataFrame
            Indexed by the token's position, with `term`, `topic`, and the `probability` that
            the token came from that topic, with `lower` and `upper`.
        """
        return summaries.word_topics(self._fitted, document, top, Detail(prob, mcse))

    def prevalence(
        self,
        by: DocumentValues,
        *,
        bins: Bins = None,
        population: bool = True,
        cluster: ClusterChoice = None,
        prob: float = 0.9,
        mcse: bool = False,
    ) -> pd.DataFrame:
        """Give each topic's mean proportion in each group of documents, with its interval.

        Parameters
        ----------
        by : str or iterable
            A metadata column's name, or one value a document. Documents with no value make a
            group of their own.
        bins : int, sequence of float or str, optional
            For numbers, a count of equal bins or their edges. For dates, "day", "week", "month",
            "quarter", "year" or "decade"; a group is then named by its first day.
        population : bool
            By default the documents are a sample, and an interval is of the mean in the population
            that they come from. False gives the narrower one of these very documents.
        cluster : str, iterable or False, optional
            What documents that resemble each other have in common, such as their author. The
            clusters are then the sample. By default they are looked for in the metadata, and False
            takes the documents as independent.
        prob : float
            The mass of each interval.
        mcse : bool
            Add each estimate's Monte Carlo standard error.

        Returns
        -------
        pandas.DataFrame
            Indexed by group and topic, with `prevalence`, `lower`, `upper` and the group's numbers
            of `documents` that are not empty and of any `clusters`. `attrs["cluster"]` names those,
            and `attrs["notes"]` says why they were used. The figures are those of `effects`, and
            lie further apart than the groups' means of `theta`, which the prior pulls together.
        """
        return prevalence(self._fitted, by, bins, population, cluster, prob, mcse)

    def effects(
        self, formula: str | None = None, *, cluster: ClusterChoice = None, population: bool = True
    ) -> Effects:
        """Regress the topics' proportions on metadata.

        Parameters
        ----------
        formula : str, optional
            The right side of a formula as Bambi writes it, such as
            "party * bs(date, df=5) + (1|author)". A group term makes its groups the clusters.
            By default it is the model's own `prevalence`, which was fitted with the topics.
        cluster, population
            As in `prevalence`.

        Returns
        -------
        Effects
            Its `contrast`, `predict` and `summary` give shares of a document, with intervals.

        References
        ----------
        - Bell and McCaffrey (2002). Bias reduction in standard errors for linear regression with
          multi-stage samples.

        Examples
        --------
        >>> import wordurn as wu
        >>> documents = [["ship", "sail", "ship"], ["corn", "farm", "corn"]] * 10
        >>> corpus = wu.Corpus.from_tokens(documents, metadata={"place": ["coast", "plain"] * 10})
        >>> fit = wu.LDA(2).sample(corpus, random_seed=1, progressbar=False)
        >>> table = fit.effects("place").contrast("place", "coast", "plain")
        >>> bool(table.loc[fit.phi["ship"].idxmax(), "lower"] > 0.8)
        True
        """
        return Effects(self._fitted, formula, cluster, population)

    def wording(
        self,
        topic: int | str,
        by: DocumentValues,
        *,
        bins: Bins = None,
        cluster: ClusterChoice = None,
        top: int | None = 10,
        prob: float = 0.9,
        mcse: bool = False,
    ) -> pd.DataFrame:
        """Give the terms by which each group words one topic differently from the other groups.

        Parameters
        ----------
        topic : int or str
            Its number or name.
        by, bins, cluster
            As in `prevalence`.
        top : int or None
            How many terms to give for each group. None gives all that the topic holds.
        prob, mcse
            As in `topics`. The error is that of the ratio.

        Returns
        -------
        pandas.DataFrame
            Indexed by group and term, the surest first. `probability` is the term's share of the
            topic's tokens in the group, and `elsewhere` in the others. Their `ratio`, in which each
            term has one more token, has `lower` and `upper`. The best of thousands of terms look
            good by chance, so trust those that are `clear`: about `1 - prob` of them at most are
            false. `tokens` are the group's.
            The term is `used_by` so many of the group's clusters or else documents, `out_of` those
            with the topic. A column of `content` or `drift` adds `version_ratio` with its bounds:
            the model's own estimate, which its prior draws toward 1.

        References
        ----------
        - Monroe, Colaresi and Quinn (2008). Fightin' words.
        """
        return wording(self._fitted, topic, by, bins, cluster, top, Detail(prob, mcse))

    def trends(self, topics: Topics = None, *, top: int = 5, prob: float = 0.9) -> pd.DataFrame:
        """Give the terms that rose and fell most within topics, for a model with `drift`.

        Parameters
        ----------
        topics : int, str or iterable of them, optional
            Topics by number or name. By default, all.
        top : int
            How many terms to give for each direction.
        prob : float
            The mass of each interval.

        Returns
        -------
        pandas.DataFrame
            Indexed by topic, term and period, the steepest first. The `direction` is "rising" or
            "falling", and `probability`, `lower` and `upper` are the term's in that period's
            version. `tokens` are all that the topic holds there. Some terms lead in any topic, so
            trust those that are `clear`, as `wording` finds it between the early and late halves of
            the topic's tokens.
        """
        return trends(self._fitted, topics, top, prob)

    def correlations(self, *, prob: float = 0.9, mcse: bool = False) -> pd.DataFrame:
        """Give the correlation over documents between each two topics' proportions.

        Parameters
        ----------
        prob : float
            The mass of each interval, which takes the documents as independent.
        mcse : bool
            As in `topics`.

        Returns
        -------
        pandas.DataFrame
            Indexed by `topic` and a later `other`, with `correlation`, `lower` and `upper`.
            Proportions add up to 1, so even topics that have nothing to do with each other have
            the negative correlation `unrelated`. `chains` have both, and `reliable` is of both.
        """
        return correlations(self._fitted, Detail(prob, mcse))

    # How good the topics are

    def coherence(
        self,
        reference: NewDocuments | None = None,
        *,
        measure: str = "npmi",
        top: int = 10,
        window: int | None = None,
    ) -> "pd.Series[float]":
        """Score how often each topic's top terms occur together. Higher is better.

        Parameters
        ----------
        reference : optional
            Any text or counts that `transform` takes. By default, the fit's own corpus.
        measure, window
            As in `wordurn.coherence`.
        top : int
            How many of each topic's terms to score.

        Returns
        -------
        pandas.Series
            A score for each topic.
        """
        return scores.topic_coherence(self._fitted, reference, measure, top, window)

    def exclusivity(self, *, top: int = 10) -> "pd.Series[float]":
        """Score how far each topic has its top terms to itself.

        Parameters
        ----------
        top : int
            How many of each topic's terms to score.

        Returns
        -------
        pandas.Series
            The mean of phi_kw / Σ_j phi_jw over those terms: 1 if no other topic uses them.
        """
        return scores.exclusivity(self._fitted, top)

    def diversity(self, *, top: int = 25) -> float:
        """Give the share of distinct terms among all topics' top terms.

        Parameters
        ----------
        top : int
            How many of each topic's terms to count.

        Returns
        -------
        float
            1 if no two topics share a term.
        """
        return scores.diversity(self._fitted, top)

    def variation_of_information(self, labels: DocumentValues, *, hard: bool = False) -> float:
        """Measure the distance between the topics and known labels.

        Parameters
        ----------
        labels : str or iterable
            A metadata column's name, or one label a document. Documents that are empty or have no
            label are left out.
        hard : bool
            Give each document wholly to its largest topic, and not in proportion.

        Returns
        -------
        float
            The distance in bits. 0 is a perfect match.
        """
        return scores.distance_to_labels(self._fitted, labels, hard)

    # Finding documents and terms

    def similar_documents(
        self, document: Hashable, *, top: int | None = 10, divergence: str = "js"
    ) -> pd.DataFrame:
        """Find the other documents whose topic proportions are nearest.

        Parameters
        ----------
        document : id
            The document to start from.
        top : int or None
            How many to give. None gives all but the empty ones.
        divergence : {"js", "kl"}
            Jensen-Shannon, or KL(this ‖ other).

        Returns
        -------
        pandas.DataFrame
            Nearest first, with the `divergence` in bits and the metadata.
        """
        return retrieval.similar_documents(self._fitted, document, top, divergence)

    def similar_terms(
        self, term: str, *, top: int | None = 10, divergence: str = "js", min_count: int = 5
    ) -> pd.DataFrame:
        """Find the other terms whose p(topic | term) is nearest.

        Parameters
        ----------
        term : str
            The term to start from.
        top, divergence
            As in `similar_documents`.
        min_count : int
            Terms seen fewer times are left out, since little is known of their topics.

        Returns
        -------
        pandas.DataFrame
            Nearest first, with the `divergence` in bits and each term's `count` in the corpus.
        """
        return retrieval.similar_terms(self._fitted, term, top, divergence, min_count)

    def search(
        self,
        query: str | Iterable[str],
        *,
        top: int | None = 10,
        relevant: Iterable[Hashable] | None = None,
    ) -> pd.DataFrame:
        """Rank the documents by how likely their topics make a query.

        A document need not hold the query's words. Unknown words are skipped, with a warning.

        Parameters
        ----------
        query : str or iterable of str
            A text, or a list of terms.
        top : int or None
            How many documents to give. None gives all but the empty ones.
        relevant : iterable, optional
            The ids of the right answers, or a mask over the documents.

        Returns
        -------
        pandas.DataFrame
            Best first, with `rank`, `log_likelihood` and the metadata. Given `relevant`, each
            row also says whether it is `relevant`, with the `precision` and `recall` so far.
        """
        return retrieval.search(self._fitted, query, top, relevant)

    # New documents

    def transform(
        self,
        new: NewDocuments | ShardedCorpus,
        *,
        draws: int = DRAWS,
        sweeps: int = SWEEPS,
        cores: int | None = None,
        random_seed: RandomSeed = 0,
        progressbar: bool = False,
        client: "Client | None" = None,
    ) -> pd.DataFrame:
        """Give the posterior mean topic proportions of new documents.

        A row depends on its document's words alone: not on their order, the other documents,
        `cores` or `client`. A document with no known word gets the prior mean.

        Parameters
        ----------
        new : Corpus, iterable or matrix
            Texts, token lists, a `Corpus`, gensim bags, counts with the training columns, or a
            table with a column "text" and metadata. Texts are treated as the training texts were,
            and terms are matched by name. A Dask DataFrame or Series, or a `ShardedCorpus`, gives a
            Dask DataFrame with the same index. Each partition takes one core when it is computed.
        draws : int
            States of each chain, evenly spaced, whose topics are used.
        sweeps : int
            Gibbs sweeps over a document under each state.
        cores : int, optional
            Threads; all the machine's by default.
        random_seed : int, Generator or None
            Fixed by default, so that a document always gets the same answer.
        progressbar : bool
            Show progress on standard error.
        client : distributed.Client, optional
            A Dask client, whose workers then take the batches.

        Returns
        -------
        pandas.DataFrame
            Documents × topics. `attrs["n_unseen"]` counts the words that were skipped because
            the vocabulary lacks them.
        """
        effort, bound = Effort(draws, sweeps, random_seed), self._fitted.bound
        if is_dask_frame(new) or isinstance(new, ShardedCorpus):
            predictor = bound.predictor(self._posterior, effort, Execution(cores or 1))
            return cast(pd.DataFrame, lazy.transform(self._fitted, predictor, new))
        predictor = bound.predictor(self._posterior, effort, Execution(cores, client, progressbar))
        return answers.transform(self._fitted, predictor, new)

    def infer(
        self,
        new: NewDocuments,
        *,
        top: int | None = None,
        prob: float = 0.9,
        mcse: bool = False,
        draws: int = DRAWS,
        sweeps: int = SWEEPS,
        cores: int | None = None,
        random_seed: RandomSeed = 0,
        progressbar: bool = False,
        client: "Client | None" = None,
    ) -> pd.DataFrame:
        """Give the means of `transform` with their intervals.

        Parameters
        ----------
        new, draws, sweeps, cores, random_seed, progressbar, client
            As in `transform`.
        top : int, optional
            Keep only each document's largest topics, largest first.
        prob, mcse
            As in `topics`.

        Returns
        -------
        pandas.DataFrame
            Indexed by document and topic, with `proportion`, `lower`, `upper`, `n_tokens`,
            `n_unseen` and the metadata.
        """
        how = Effort(draws, sweeps, random_seed), Execution(cores, client, progressbar)
        predictor = self._fitted.bound.predictor(self._posterior, *how)
        return answers.infer(self._fitted, predictor, new, top, Detail(prob, mcse))

    def perplexity(
        self,
        new: NewDocuments,
        *,
        method: str = "completion",
        draws: int = DRAWS,
        sweeps: int = SWEEPS,
        cores: int | None = None,
        random_seed: RandomSeed = 0,
        progressbar: bool = False,
        client: "Client | None" = None,
    ) -> Perplexity:
        """Score how well the fit predicts held-out documents. Lower is better.

        Probabilities are averaged over draws and chains before their logarithm is taken.

        Parameters
        ----------
        new, draws, sweeps, cores, random_seed, progressbar, client
            As in `transform`.
        method : {"completion", "left_to_right"}
            "completion" predicts each token of a random half of a document from the other half.
            Fits with one vocabulary get the same halves, so their scores are paired.
            "left_to_right" estimates the probability of the whole document.

        Returns
        -------
        Perplexity
            A float with a `standard_error`.

        References
        ----------
        - Wallach, Murray, Salakhutdinov and Mimno (2009). Evaluation methods for topic models.
        """
        how = Effort(draws, sweeps, random_seed), Execution(cores, client, progressbar)
        predictor = self._fitted.bound.predictor(self._posterior, *how)
        return answers.perplexity(self._fitted, predictor, new, method)

    # Files and other tools

    def save(self, path: PathLike) -> Path:
        """Write the fit and its corpus to one netCDF file, which `load` opens.

        If that fails for a run of ten seconds or more, the error says where it was kept instead.

        Parameters
        ----------
        path : str or path
            An older file there is replaced only once the new one is whole. A run that was
            interrupted goes beside it instead, with a warning.

        Returns
        -------
        pathlib.Path
            The file that was written.
        """
        from wordurn._posterior.saving import save

        return save(self._fitted.run, path)

    def export(
        self,
        folder: PathLike,
        *,
        tables: str | Iterable[str] = exports.TABLES,
        format: str = "csv",
        top: int = 50,
        prob: float = 0.9,
        mcse: bool = False,
    ) -> list[Path]:
        """Write tidy tables.

        In CSV, text that a spreadsheet would run as a formula gets an apostrophe in front.

        Parameters
        ----------
        folder : str or path
            Made if it is missing. The tables of an earlier export are replaced, and those of
            another fit removed. Any other file of the same name is refused.
        tables : str or iterable of str
            Any of "topics", "topic_terms", "documents" and "document_topics", which is the slow
            one. By default, all.
        format : {"csv", "parquet"}
            The kind of file.
        top : int
            How many of each topic's terms to write.
        prob, mcse
            As in `topics`.

        Returns
        -------
        list of pathlib.Path
            The files that were written.
        """
        return self._export(folder, tables, format, top, Detail(prob, mcse), {})

    def _export(self, *arguments: Any) -> list[Path]:
        return exports.export(self._fitted, *arguments)

    def _on_one_machine(self, job: str) -> "Fit":
        """For a job that needs every document here."""
        return self

    def report(
        self,
        path: PathLike,
        *,
        title: str = "Topics",
        by: str | Iterable[str] | None = None,
        effects: str | None = None,
        show: str | Iterable[str] | None = None,
        ids: bool = True,
        max_characters: int = 30_000_000,
        prob: float = 0.9,
    ) -> Path:
        """Write one self-contained, interactive HTML page.

        Parameters
        ----------
        path : str or path
            The file to write.
        title : str
            The page's heading.
        by : str or iterable of str, optional
            The metadata columns to show prevalence by. By default those of the formula or,
            without one, up to eight columns of dates or of a few groups.
        effects : str, optional
            A formula, as `Fit.effects` takes it, whose contrasts and trends to show. By default,
            the model's own `prevalence`, if it has one.
        show : str or iterable of str, optional
            More columns to show beside each document, such as its title. The page holds no others.
        ids : bool
            False numbers the documents instead. Ids with e-mail addresses, IP addresses or
            telephone numbers are never shown, and a path is cut to its file's name.
        max_characters : int
            How much of the documents' text to include, starting with each topic's best documents.
            0 includes none.
        prob : float
            The mass of each interval.

        Returns
        -------
        pathlib.Path
            The page.
        """
        from wordurn._topics.page.data import PageOptions, write_report

        options = PageOptions(title, by, effects, show, ids, max_characters, prob)
        return write_report(self._fitted, path, options).path

    def to_datatree(
        self,
        *,
        var_names: Sequence[str] | None = None,
        log_likelihood: bool | str = False,
        aligned: bool = True,
    ) -> "xr.DataTree":
        """Give the draws to ArviZ.

        Parameters
        ----------
        var_names : sequence of str, optional
            Any of "theta", "phi", "z", "alpha" and "beta", and under `prevalence` "coefficients"
            and "group_scales". By default, theta, phi and whatever else was stored or sampled.
        log_likelihood : bool or {"token", "document"}
            Add the log-probability of the words given theta and phi. True gives each token's,
            and "document" their sum in each document, which is small enough for `az.compare`.
        aligned : bool
            False keeps the labels that the sampler used, and the variables that cannot follow a
            change of labels, such as a packed Cholesky factor.

        Returns
        -------
        xarray.DataTree
            Large variables are drawn when, and as far as, they are read. If `aligned`, the group
            `stability` says for each chain and topic whether the topic `recurs` there, whether it
            also has its own number there (`pooled`), and its `overlap`. Mask draws by `pooled`.
            If topics have names, `constant_data` has them as `topic_name`.
        """
        from wordurn._posterior.datatree import to_datatree

        fitted = self._fitted
        names = [fitted.shown_name(topic) for topic in fitted.topic_index] if aligned else []
        return to_datatree(
            self._posterior,
            fitted.corpus,
            names,
            var_names,
            log_likelihood=log_likelihood,
            aligned=aligned,
        )

    def to_pyldavis(self) -> dict[str, object]:
        """Give the fit to pyLDAvis, with the same topic numbers.

        pyLDAvis has no topic 0, so that one comes last and shows as `n_topics`.

        Returns
        -------
        dict
            The arguments of `pyLDAvis.prepare`.
        """
        return exports.to_pyldavis(self._fitted)
