"""`TopicModel`: a function from a corpus to a PyMC model, sampled into a `Fit`."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike
from wordurn._core.parallel import Execution
from wordurn._core.seeds import RandomSeed
from wordurn._core.text import listed
from wordurn._corpus.corpus import Corpus
from wordurn._engine.general.start import allowed_values
from wordurn._engine.options import RunOptions
from wordurn._engine.start import Start, choose_start
from wordurn._engine.trace import Settings, Trace
from wordurn._models.declared.declaration.refusal import refusing
from wordurn._models.declared.gradients.moves import warn_of_divergences
from wordurn._models.declared.reading.guard import check_against_graph
from wordurn._models.declared.reading.reader import read
from wordurn._models.declared.sampling.plain_lda import as_plain_lda
from wordurn._models.declared.sampling.result import InitialValues
from wordurn._models.declared.sampling.sampler import checked_initvals, model_of_format_2
from wordurn._models.declared.topics.columns import columns_read
from wordurn._models.declared.topics.method import method
from wordurn._models.declared.topics.parts import Declaration, TopicParts, declared, find_parts
from wordurn._models.declared.topics.predictor import DeclaredFoldIn
from wordurn._models.declared.topics.record import PARAMETER, ModelRecord
from wordurn._models.declared.topics.recording import digest, make_record
from wordurn._models.declared.topics.sampler import TopicSampler, topic_sampler
from wordurn._models.declared.topics.variables import DeclaredVariables
from wordurn._models.lda.definition import require_corpus
from wordurn._posterior.bound import BoundModel, Effort, Predictor
from wordurn._posterior.posterior import Posterior
from wordurn._topics.fit import Fit

if TYPE_CHECKING:
    from distributed import Client

_TUNE, _THIN = 500, 5


class TopicModel:
    """A topic model of your own, declared in PyMC. Its `sample` returns a `Fit`, as LDA's does.

    Parameters
    ----------
    declare : callable
        Takes a `Corpus` and returns a `pymc.Model` that `collapse` takes, and that observes the
        corpus's words. It is called again on new documents with the same terms, and with fewer
        columns of metadata, to find those that it reads.
    theta : str or None
        The variable or Deterministic that topics are drawn from. If it has a row for each document,
        those rows are the fit's `theta`. Otherwise, as with a row for each author, or with None,
        the fit's `theta` is the share of each document's tokens in each topic.
    phi : str
        The Dirichlet or Deterministic whose last axes are topics × terms. Any axes before those,
        such as periods or languages, are versions of the topics, which `at` selects.

    Examples
    --------
    A mixture of unigrams gives each document one topic.

    >>> import numpy as np, pymc as pm, wordurn as wu
    >>> def declare(corpus):
    ...     with pm.Model(coords={"topic": range(2), "term": corpus.vocabulary}) as model:
    ...         share = pm.Dirichlet("share", np.ones(2), dims="topic")
    ...         phi = pm.Dirichlet("phi", np.full(corpus.n_terms, 0.1), dims=("topic", "term"))
    ...         z = pm.Categorical("z", share, shape=corpus.n_documents)
    ...         pm.Categorical("w", phi[z[corpus.token_documents()]], observed=corpus.terms)
    ...     return model
    >>> corpus = wu.Corpus.from_tokens([["tax", "tax", "bank"]] * 6 + [["war", "navy", "war"]] * 4)
    >>> model = wu.TopicModel(declare, theta="share", phi="phi")
    >>> fit = model.sample(corpus, random_seed=1, progressbar=False)
    >>> fit.phi.idxmax(axis=1).tolist()
    ['tax', 'war']
    """

    def __init__(
        self, declare: Declaration, *, theta: str | None = "theta", phi: str = "phi"
    ) -> None:
        if not callable(declare) or isinstance(declare, pm.Model):
            raise InputError(
                "declare must be a function from a corpus to a pm.Model, not "
                f"{type(declare).__name__}. For a model that is already declared, use wu.collapse."
            )
        if not isinstance(phi, str) or not isinstance(theta, str | None):
            raise InputError("theta and phi must be the names of variables, as strings.")
        self._declare: Declaration | None = declare
        self._name = str(getattr(declare, "__name__", type(declare).__name__))
        self._theta, self._phi = theta, phi

    def __repr__(self) -> str:
        return f"TopicModel({self._name}, theta={self._theta!r}, phi={self._phi!r})"

    def _function(self, call: str) -> Declaration:
        if self._declare is None:
            raise InputError(
                f"{call} needs the function {self._name}, and a saved fit holds no code. Open it "
                f"with wu.load(path, declare={self._name}), or give the command --model. Only "
                "new documents, extend, validate and some models' log_likelihood need it."
            )
        return self._declare

    def _read(
        self, corpus: Corpus, call: str, *, as_format_2: bool = False
    ) -> tuple[pm.Model, TopicParts]:
        model = declared(self._function(call), corpus)
        with refusing():
            mapped = read(model, tokens=True, as_format_2=as_format_2)
            check_against_graph(mapped, {})
        allowed_values(mapped.layout)
        return model, find_parts(mapped, corpus, self._theta, self._phi)

    def sample(
        self,
        corpus: Corpus,
        *,
        draws: int = 100,
        tune: int | None = None,
        thin: int | None = None,
        chains: int = 8,
        cores: int | None = None,
        random_seed: RandomSeed = None,
        progressbar: bool = True,
        store_assignments: bool = False,
        optimize_priors: bool = False,
        kernel: str = "auto",
        init: str = "auto",
        search_effort: int = 1,
        initvals: ArrayLike | InitialValues = None,
        checkpoint: PathLike | None = None,
        checkpoint_every: float = 60.0,
        client: "Client | None" = None,
    ) -> Fit:
        """Declare the model on a corpus, and sample its posterior. Ctrl-C returns the draws so far.

        A declaration that is plain LDA runs as `LDA`, and gives a fit of that.

        Parameters
        ----------
        corpus : Corpus
            The documents.
        draws, chains, cores, random_seed, progressbar
            As in `LDA.sample`.
        tune, thin : int, optional
            As in `LDA.sample`. By default 500 and 5, also after a search, whose topics are LDA's.
        store_assignments : bool
            Keep every discrete variable, and not only the counts.
        optimize_priors, kernel
            As in `LDA.sample`, for plain LDA only.
        init, search_effort
            As in `LDA.sample`. The search is LDA's, and needs one variable that holds the topics.
        initvals : array, or mapping of str to array, or a list of mappings, optional
            The starting values of the variable that holds the topics, for all chains or with a
            first axis of chains. A mapping gives any discrete variables by name.
        checkpoint, checkpoint_every, client
            As in `LDA.sample`.

        Returns
        -------
        Fit
            The draws, with the same topic numbers in every chain. Its `to_datatree` holds the
            model's other variables.
        """
        options = RunOptions.of(locals())
        require_corpus(corpus)
        old = model_of_format_2(checkpoint)
        model, parts = self._read(corpus, "sample", as_format_2=old is not None)
        starts = checked_initvals(parts.mapped.network, _by_name(parts, initvals), options.chains)
        may_be_lda = parts.theta_table is not None and kernel != "general"
        if may_be_lda and (lda := as_plain_lda(parts.mapped)):
            given = [start[0][parts.sites_by_token] for start in starts]
            return lda.model()._sample(corpus, replace(options, initvals=given or None))
        record = cast(Mapping[str, object], (old or {}).get("facts", {}))
        if not record or record["digest"] != digest(parts.mapped):
            columns = columns_read(self._function("sample"), corpus, model)
            record = replace(make_record(model, parts, self._phi), columns=columns).as_json()
        sampled = SampledModel(self._name, self._theta, self._phi, record, self._declare)
        bound = BoundTopicModel(sampled, corpus, [parts])
        fit = Fit._sampled(bound, replace(options, initvals=None if initvals is None else starts))
        warn_of_divergences(fit._posterior.trace)
        return fit


def _by_name(parts: TopicParts, initvals: ArrayLike | InitialValues) -> InitialValues:
    if initvals is None or isinstance(initvals, Mapping):
        return initvals
    if isinstance(initvals, list | tuple) and all(isinstance(one, Mapping) for one in initvals):
        return initvals
    if parts.chooser is None:
        raise InputError("No one variable holds this model's topics, so give initvals by name.")
    variable = parts.mapped.network.latent[parts.chooser]
    z = checks.counts("initvals", cast(ArrayLike, initvals))
    if z.ndim == len(variable.shape) + 1:
        return [{variable.name: own} for own in z]
    return {variable.name: z}


def _start(init: str, effort: int, parts: TopicParts, corpus: Corpus) -> Start:
    start = choose_start(init, effort, corpus.lengths, parts.n_topics)
    if start.init == "random" or parts.chooser is not None:
        return start
    if init == "search" or effort > 1:
        raise InputError(
            "This model cannot start from LDA's search, since no one variable holds its topics. "
            "Leave out init and search_effort, or give initvals."
        )
    return Start("random", 1)


class SampledModel(TopicModel):
    """A `TopicModel` with the record of its declaration on one corpus."""

    def __init__(
        self,
        function: str,
        theta: str | None,
        phi: str,
        facts: Mapping[str, object],
        declare: Declaration | TopicModel | None = None,
    ) -> None:
        if declare is not None:
            given = declare if isinstance(declare, TopicModel) else TopicModel(declare)
            declare = given._declare
        self._declare, self._name, self._theta, self._phi = declare, function, theta, phi
        self._json, self._record = facts, ModelRecord.from_json(facts)

    def __repr__(self) -> str:
        words = super().__repr__()
        if self._record.has_shares:
            words += " with proportions as shares of tokens"
        if others := self._record.other_sources:
            words += f" whose topics leave out the words from {listed(others)}"
        return words

    @property
    def n_topics(self) -> int:
        return len(self._record.classes)


@dataclass(frozen=True, eq=False)
class BoundTopicModel(BoundModel):
    model: SampledModel
    known: list[TopicParts] = field(default_factory=list)  # The declaration, once it has been read.

    @property
    def columns(self) -> Sequence[str]:
        columns = self.model._record.columns
        return list(self.corpus.metadata.columns) if columns is None else columns

    def _checked(self, call: str) -> TopicParts:
        """The model as the function declares it now, which must be the one that was sampled."""
        if not self.known:
            parts = self.model._read(self.corpus, call)[1]
            if digest(parts.mapped) != self.model._record.digest:
                parts = self.model._read(self.corpus, call, as_format_2=True)[1]
            if digest(parts.mapped) != self.model._record.digest:
                raise InputError(
                    "declare gives another model than the one that was sampled: its priors, data "
                    f"or structure differ. Give the function {self.model._name} as it was."
                )
            self.known.append(parts)
        return self.known[0]

    def declared(self, call: str) -> tuple[Declaration, TopicParts]:
        return self.model._function(call), self._checked(call)

    def settings(self, options: RunOptions) -> Settings:
        kernels = ["auto", "general"]
        checks.one_of("For a model that is not plain LDA, kernel", options.kernel, kernels)
        if options.optimize_priors:
            raise InputError(
                "optimize_priors is for plain LDA. To learn a concentration, give it a prior in "
                "the model, as in alpha = pm.Gamma('alpha', 1, 1, dims='topic')."
            )
        start = Start("random", 1)
        if options.initvals is None:
            start = _start(
                options.init, options.search_effort, self._checked("sample"), self.corpus
            )
        return options.settings(tune=_TUNE, thin=_THIN, init=start.init, search_effort=start.effort)

    def sampler(self, settings: Settings) -> TopicSampler:
        return topic_sampler(settings, self._checked("extend"), self.model._record, self.corpus)

    def check_states(self, trace: Trace) -> None:
        """They are checked once the function has declared the model."""

    def parameter_series(self, trace: Trace, draws: slice) -> Mapping[str, Floats]:
        """Each one's level and size."""
        chains, found = range(trace.settings.chains), {}
        for own in self.model._record.unknowns:
            if own.kind == PARAMETER and 0 not in own.shape:
                states = itertools.product(chains, range(trace.n_draws)[draws])
                values = (own.given(trace, *state) for state in states)
                moments = np.array([(x.mean(), x.std()) for x in values]).T
                found[own.name] = moments.reshape(2, len(chains), -1)
        return found

    def variables(self, trace: Trace) -> DeclaredVariables:
        model = self.model
        names, has_function = (model._theta, model._phi), model._declare is not None
        return DeclaredVariables(
            model._record, *names, self.declared, has_function, trace, self.corpus
        )

    def posterior(self, trace: Trace) -> Posterior:
        return self.variables(trace).posterior()

    def predictor(self, posterior: Posterior, effort: Effort, execution: Execution) -> Predictor:
        declare, model = self.declared("Answering for new documents")[0], self.model
        parts = model._theta, model._phi, model._record, self.corpus
        return DeclaredFoldIn(declare, *parts, posterior, effort, execution)

    def method(self, posterior: Posterior, settings: Settings) -> str:
        return method(self.model._name, self.model._record, settings)

    def saved(self) -> Mapping[str, object]:
        model = self.model
        names = {"function": model._name, "theta": model._theta, "phi": model._phi}
        return {"kind": "TopicModel", **names, "facts": model._json}


def restored(corpus: Corpus, declare: Declaration | TopicModel | None, **saved: Any) -> BoundModel:
    return BoundTopicModel(SampledModel(**saved, declare=declare), corpus)
