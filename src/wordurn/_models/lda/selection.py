"""Compare numbers of topics by held-out perplexity and by how well chains agree."""

import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.parallel import resolve_cores, run_tasks
from wordurn._core.progress import progress
from wordurn._core.seeds import RandomSeed, child_seed, resolve_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.bound import BoundLDA
from wordurn._models.lda.model import LDA
from wordurn._models.lda.prediction.stacking import stacked_perplexity
from wordurn._topics.diagnosis.stability import FOUND_AGAIN, LEAST_CHAINS
from wordurn._topics.prediction.perplexity import Perplexity, standard_error

if TYPE_CHECKING:
    from distributed import Client
    from matplotlib.axes import Axes

# A candidate ties with the lowest perplexity if it is within this many paired standard errors.
TIE = 2.0
MOST_CANDIDATES = 1000


class _Score(NamedTuple):
    perplexity: Perplexity
    overlaps: Floats  # [chain]: the mean over the topics whose reference is another chain
    recurring: int
    reliable: float = math.nan  # A count, unless the chains are too few to tell.
    coherence: float = math.nan


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """Candidates compared on the same held-out documents. Printing it shows the table.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each number of topics. `difference` is `perplexity` less the lowest, `stability`
        the mean overlap of topics between chains, and each has a standard error in a column that
        ends in `_se`. `recurring` counts the topics found in most chains, `reliable` the
        distinct ones that another seed should find too, and `coherence` is the topics' mean NPMI.
    model : LDA
        The choice for prediction: the smallest candidate within two paired standard errors of the
        lowest perplexity.
    held_out : pandas.Index
        The ids of the documents that were scored.
    random_seed : int
        The seed that repeats the comparison.
    """

    table: pd.DataFrame
    model: LDA
    held_out: pd.Index
    random_seed: int

    @property
    def n_topics(self) -> int:
        """The number of topics to choose for prediction."""
        return self.model.n_topics

    @property
    def interpretable_n_topics(self) -> int | None:
        """The number to choose for reading the topics. None with fewer than four chains.

        Its reliable topics outnumber its others by most. A tie goes to the more coherent.
        """
        table = self.table
        if table["reliable"].isna().any():
            return None
        ranked = table.assign(margin=2 * table["reliable"] - table.index)
        return int(ranked.sort_values(["margin", "coherence"], ascending=False).index[0])

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw perplexity, stability and coherence against the number of topics.

        Bars span two standard errors each way. Those of perplexity are paired with the lowest, so
        a bar that reaches the dotted line marks a tie.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes of perplexity.
        """
        from wordurn._report.selection import draw_selection

        return draw_selection(self.table, self.n_topics, self.interpretable_n_topics, TIE, ax)

    def _verdict(self) -> str:
        counts, to_read = self.table.index, self.interpretable_n_topics
        lines = [
            f"Chosen: {self.n_topics}, for prediction: the fewest topics within {TIE:g} paired "
            f"standard errors of the lowest perplexity on {len(self.held_out):,} held-out "
            "documents."
        ]
        if self.n_topics == counts[-1]:
            lines.append("It is the largest candidate, so more topics may predict better.")
        elif self.n_topics == counts[0] > 1:
            lines.append("It is the smallest candidate, so fewer topics may do as well.")
        if to_read is None:
            lines.append(f"A choice for interpretation needs at least {LEAST_CHAINS} chains.")
        else:
            reliable = self.table["reliable"][to_read]
            lines.append(
                f"Chosen: {to_read}, for interpretation: {reliable} of them are reliable and "
                "distinct, and at no other size do such topics outnumber the rest by more."
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        table = self.table.reset_index().to_string(index=False, float_format="{:.3f}".format)
        return f"{table}\n{self._verdict()}"


def select_topics(
    corpus: Corpus,
    candidates: Iterable[int | LDA],
    *,
    held_out: float = 0.2,
    draws: int = 100,
    tune: int | None = None,
    thin: int | None = None,
    chains: int = 8,
    cores: int | None = None,
    random_seed: RandomSeed = None,
    progressbar: bool = True,
    optimize_priors: bool = False,
    init: str = "auto",
    search_effort: int = 1,
    client: "Client | None" = None,
) -> Selection:
    """Fit each candidate to most of the documents, and score it on the rest by completion.

    Chains are weighted by how well they predict, so that one that is stuck does not count against
    its number of topics.

    Parameters
    ----------
    corpus : Corpus
        The documents.
    candidates : iterable of int or LDA
        Numbers of topics or, for other priors than the default, `LDA` models.
    held_out : float
        The share of the documents to score on, chosen at random.
    draws, tune, thin, chains, cores, random_seed, progressbar, optimize_priors, init, search_effort
        As in `LDA.sample`.
    client : distributed.Client, optional
        A Dask client, whose workers then take a candidate each.

    Returns
    -------
    Selection
        The scores, with one number of topics for prediction and one for interpretation.

    Examples
    --------
    >>> import wordurn as wu
    >>> corpus = wu.LDA(3).simulate(200, 40, 200, random_seed=1).corpus
    >>> options = {"draws": 10, "tune": 100, "random_seed": 1, "progressbar": False}
    >>> wu.select_topics(corpus, [2, 3, 6], **options).n_topics
    3
    """
    models = _models(candidates)
    for model in models:
        model._priors_for(corpus)
    seed, cores = resolve_seed(random_seed), resolve_cores(cores)
    training, test = _split(corpus, checks.probability("held_out", held_out), seed)
    options = {
        "draws": checks.whole_number("draws", draws, least=1),
        "tune": None if tune is None else checks.whole_number("tune", tune),
        "thin": None if thin is None else checks.whole_number("thin", thin, least=1),
        "chains": checks.whole_number("chains", chains, least=1),
        "optimize_priors": optimize_priors,
        "init": init,
        "search_effort": search_effort,
    }
    # Locally, candidates take turns and each uses every core, so that Ctrl-C stops at once.
    columns = list({name for model in models for name in model._columns()})
    task = partial(
        _score,
        _bare(training, columns),
        _bare(test, columns),
        seed,
        cores if client is None else 1,
        options,
    )
    with progress("Numbers of topics", len(models), "fits", shown=progressbar) as advance:
        scores = run_tasks(task, models[::-1], cores=1, client=client, advance=advance)[::-1]
    table = _tabulate(scores).set_axis(pd.Index([m.n_topics for m in models], name="n_topics"))
    ties = table["difference"] <= TIE * table["difference_se"]
    return Selection(table, models[int(np.argmax(ties))], test.ids, seed)


def _models(candidates: Iterable[int | LDA]) -> list[LDA]:
    if isinstance(candidates, str) or not isinstance(candidates, Iterable):
        raise InputError(f"candidates must be a list such as [10, 20, 40], not {candidates!r}.")
    models = []
    for candidate in islice(candidates, MOST_CANDIDATES + 1):
        if not isinstance(candidate, LDA | numbers.Integral):
            raise InputError(
                f"A candidate must be a number of topics or an LDA, not {candidate!r}."
            )
        models.append(candidate if isinstance(candidate, LDA) else LDA(candidate))
    if not 2 <= len(models) <= MOST_CANDIDATES:
        raise InputError(f"Give from 2 to {MOST_CANDIDATES:,} numbers of topics to compare.")
    models.sort(key=lambda model: model.n_topics)
    for one, other in pairwise(models):
        if one.n_topics == other.n_topics:
            raise InputError(f"Two candidates have {one.n_topics} topics. Give each number once.")
    return models


def _split(corpus: Corpus, share: float, seed: int) -> tuple[Corpus, Corpus]:
    """Only a document with two tokens or more can be completed."""
    usable = np.flatnonzero(corpus.lengths >= 2)
    size = round(share * len(usable))
    if not 2 <= size < len(usable):
        raise InputError(
            f"held_out={share:g} takes {size:,} of the {len(usable):,} documents that have two "
            "tokens or more. At least two must be held out, and one left to fit."
        )
    scored = np.zeros(corpus.n_documents, bool)
    scored[stream(seed, "held out").choice(usable, size, replace=False)] = True
    return corpus[~scored], corpus[scored]


def _bare(corpus: Corpus, columns: list[str]) -> Corpus:
    """Texts, other metadata and a user's tokeniser need not travel to the workers."""
    return Corpus._from_arrays(
        corpus.terms, corpus.offsets, corpus.vocabulary, corpus.metadata[columns]
    )


def _score(
    training: Corpus, test: Corpus, seed: int, cores: int, options: Mapping[str, Any], model: LDA
) -> _Score:
    own_seed = child_seed(seed, "candidate", model.n_topics)
    fit = model.sample(training, cores=cores, random_seed=own_seed, progressbar=False, **options)
    alignment, stability = fit._posterior.alignment, fit._fitted.stability
    others = np.arange(fit.n_chains)[:, None] != alignment.reference
    compared = others.any(axis=1)
    has_pairs = np.count_nonzero(fit._fitted.frequencies) > 1
    return _Score(
        stacked_perplexity(cast(BoundLDA, fit._fitted.bound), fit._posterior, test, seed, cores),
        (alignment.overlap * others).sum(axis=1)[compared] / others.sum(axis=1)[compared],
        int((2 * stability.chains > fit.n_chains).sum()),
        _distinct(fit.phi.to_numpy()[stability.reliable])
        if fit.n_chains >= LEAST_CHAINS
        else math.nan,
        fit.coherence().mean() if has_pairs else math.nan,
    )


def _distinct(phi: Floats) -> int:
    """Spare topics often copy others, and do so in every chain. Copies count once."""
    is_copy = np.triu(np.sqrt(phi) @ np.sqrt(phi).T >= FOUND_AGAIN, 1).any(axis=0)
    return int((~is_copy).sum())


def _tabulate(scores: list[_Score]) -> pd.DataFrame:
    lowest = min(score.perplexity for score in scores)
    rows = [
        {
            "perplexity": float(perplexity),
            "perplexity_se": perplexity.standard_error,
            "difference": perplexity - lowest,
            "difference_se": standard_error(perplexity._influences() - lowest._influences()),
            "stability": overlaps.mean() if len(overlaps) else math.nan,
            "stability_se": pd.Series(overlaps).sem(),
            "recurring": recurring,
            "reliable": reliable,
            "coherence": coherence,
        }
        for perplexity, overlaps, recurring, reliable, coherence in scores
    ]
    return pd.DataFrame(rows).astype({"reliable": "Int64"})
