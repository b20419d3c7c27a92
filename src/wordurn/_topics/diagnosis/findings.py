"""What a fit's diagnostics mean, in plain words, and what to do about them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._engine.start import search_pays
from wordurn._engine.trace import Trace
from wordurn._posterior.consensus import NEARLY_EQUAL
from wordurn._posterior.posterior import Posterior
from wordurn._topics.diagnosis.stability import LEAST_CHAINS
from wordurn._topics.fitted import DISPUTED, Fitted

LEAST_DRAWS = 40
LEAST_ESS = 100
WORST_RHAT = 1.05  # The largest of many R-hats, so looser than the 1.01 usual for one.
_LISTED = 12


def worst_nested_rhat(n_chains: int) -> float:
    """Margossian and others' bound: chance gives so many chains 1 / n, and 0.1 is tolerated."""
    return float(np.sqrt(1.1 + 1 / max(n_chains, 2)))


def _listed(noun: str, numbers: Array | Sequence[str]) -> str:
    shown = ", ".join(map(str, numbers[:_LISTED]))
    more = f" and {len(numbers) - _LISTED:,} more" if len(numbers) > _LISTED else ""
    return f"{noun}s {shown}{more}" if len(numbers) > 1 else f"{noun} {shown}"


def _listed_topics(fitted: Fitted, topics: Array) -> str:
    names = {topic: fitted.shown_name(topic) for topic in topics}
    return _listed("topic", [f"{k} ({name})" if name else str(k) for k, name in names.items()])


def _option(name: str, value: object) -> str:
    return f"{name}={value!r} (--{name.replace('_', '-')} {value})"


def on_cut_short(trace: Trace) -> str:
    """What is said of an unfinished run wherever it is read."""
    step = "Sample again"
    if not trace.cut_start:
        step = f"To finish it, call fit.extend({trace.planned_draws - trace.n_draws}), or resume"
        step += " it from its checkpoint"
    return (
        f"The run was cut short {trace.cut_short}. No topic is reliable, and no estimate or "
        f"interval should be reported. {step}."
    )


def on_reliability(fitted: Fitted) -> str:
    posterior, stability = fitted.posterior, fitted.stability
    n_chains, _, n_topics = posterior.shape
    if n_chains < LEAST_CHAINS:
        subject = "One chain" if n_chains == 1 else f"{n_chains} chains"
        return f"{subject} cannot show which topics a colleague with another seed would find."
    count, doubtful = stability.reliable.sum(), np.flatnonzero(~stability.reliable)
    if count == 0:
        return "No topic is reliable: a colleague with another seed may well find others."
    how_many = f"{count:,} of {n_topics:,} topics {'is' if count == 1 else 'are'}"
    words = (
        f"{how_many if len(doubtful) else 'Every topic is'} reliable: expect a colleague with "
        f"another seed to find {'them' if len(doubtful) and count > 1 else 'it'} too, as either "
        f"half of the {n_chains} independent chains does."
    )
    if len(doubtful):
        words += f" Treat {_listed_topics(fitted, doubtful)} as one reading among several."
    if posterior.trace.settings.initvals not in (None, "none"):
        words += " But the chains began at initvals, and agree too easily if those were alike."
    return words


def on_seeds(fitted: Fitted) -> list[str]:
    """A paragraph for each seeded topic that did not take, and one for those that did."""
    took, names = fitted.seeding.took, fitted.posterior.names
    paragraphs = [on_failed_seeds(fitted, int(topic)) for topic in np.flatnonzero(~took)]
    taken = [f"{names[k]} holds {_held(fitted, k)}" for k in np.flatnonzero(took).tolist()]
    return [*paragraphs, f"Seeded topics that took: {'; '.join(taken)}."] if taken else paragraphs


def on_failed_seeds(fitted: Fitted, topic: int) -> str:
    words, name = fitted.seeding.words.xs(topic), fitted.posterior.names[topic]
    most, n_top = words["top_documents"].max(), fitted.seeding.n_top_documents[topic]
    return (
        f"The seeds of topic {topic} ({name}) did not take. It is about something else, so do not "
        f"read it by that name. It holds {_held(fitted, topic)}. By tokens alone no seed ranks "
        f"above {words['rank'].min():,}, and none is in {f'more than {most}' if most else 'any'} "
        f"of its top {n_top} documents. A high place among its terms would be the prior's doing. "
        "Try commoner words, or more topics."
    )


def _held(fitted: Fitted, topic: int) -> str:
    words = fitted.seeding.words.xs(topic)
    return f"{words['held'].sum():,.0f} of its seeds' {words['count'].sum():,} tokens"


def on_disputed_names(fitted: Fitted) -> str:
    named = range(len(fitted.posterior.names))
    disputed = np.array([topic for topic in named if fitted.doubt_about_name(topic) == DISPUTED])
    if not len(disputed):
        return ""
    return (
        f"The chains put different subjects under the name of {_listed_topics(fitted, disputed)}. "
        "Each shows the subject that most gave it, from those chains alone, so read its terms "
        "before you read it by that name."
    )


def on_missing(missing: pd.DataFrame) -> str:
    if missing.empty:
        return ""
    listed = "; ".join(" ".join(terms[:5]) for terms in missing["terms"][:_LISTED])
    what = "a topic" if len(missing) == 1 else f"{len(missing):,} topics"
    return f"Most chains also found {what} that the table has no place for: {listed}."


def advice(fitted: Fitted, settled: bool | None, moving: Sequence[str]) -> str:
    """One step that helps, or that none is needed. Only `moving` parameters may be unsettled."""
    posterior, stability = fitted.posterior, fitted.stability
    (n_chains, n_draws, n_topics), settings = posterior.shape, posterior.trace.settings
    if n_chains < LEAST_CHAINS:
        return f"To find out, sample again with {_option('chains', 8)}."
    if not stability.reliable.all() and _skipped_the_search(fitted):
        return (
            "The chains began at random. They agree more often if each begins with a search: "
            f"sample again with {_option('init', 'search')}."
        )
    if settled is False:
        made = int(posterior.trace.tuning_sweeps.max()) + n_draws * settings.thin
        longer = _option("tune", 2 * made)
        if moving:
            return (
                f"The topics have settled, but not the {_listed('parameter', moving)}. Before you "
                f"report {'those' if len(moving) > 1 else 'that'}, sample again with {longer}."
            )
        return f"The topics are still moving. Sample again with {longer}."
    if n_draws < LEAST_DRAWS:
        return (
            f"For sound intervals, call fit.extend({LEAST_DRAWS - n_draws}), or sample again with "
            f"{_option('draws', LEAST_DRAWS)}."
        )
    if stability.reliable.all():
        return "Nothing more is needed."
    if 2 * stability.reliable.sum() > n_topics:
        return (
            "Nothing more is needed to report the reliable topics. More sweeps will not settle the "
            f"others, though {_option('chains', 2 * n_chains)} may settle a few."
        )
    fewer = sorted({max(n_topics * quarters // 4, 1) for quarters in (1, 2, 3, 4)})
    return (
        f"The documents do not pin down {n_topics:,} topics, and more sweeps will not help. Look "
        f"for a better number with select_topics(corpus, {fewer}) (wordurn select FILE --topics "
        f"{','.join(map(str, fewer))})."
    )


def _skipped_the_search(fitted: Fitted) -> bool:
    """Models on the general kernel may have no search to offer."""
    settings = fitted.posterior.trace.settings
    at_random = settings.init == "random" and settings.initvals in (None, "none")
    pays = search_pays(fitted.corpus.lengths, fitted.posterior.n_topics)
    return at_random and pays and settings.kernel != "general"


def on_recurrence(fitted: Fitted) -> str:
    posterior = fitted.posterior
    n_chains, _, n_topics = posterior.shape
    if n_chains == 1:
        return ""
    counts = posterior.alignment.recurs.sum(axis=0)
    always, rarely = counts == n_chains, 2 * counts <= n_chains
    if always.all():
        return f"Every topic recurs in all {n_chains} chains."
    verb = "recurs" if always.sum() == 1 else "recur"
    parts = [f"Of {n_topics:,} topics, {always.sum():,} {verb} in all {n_chains} chains"]
    if often := int((~always & ~rarely).sum()):
        parts.append(f"{',' if rarely.any() else ' and'} {often:,} in most")
    if rarely.any():
        parts.append(f" and {rarely.sum():,} in half or fewer ")
        parts.append(f"({_listed_topics(fitted, np.flatnonzero(rarely))})")
    return "".join(parts) + "."


def on_settling(chains: pd.DataFrame, n_draws: int, nested_rhat: float) -> str:
    if n_draws < LEAST_DRAWS:
        return (
            f"There are too few draws to tell whether the chains have settled or agree: {n_draws} "
            f"in each chain, where at least {LEAST_DRAWS} are needed."
        )
    climbing, bound = (
        np.flatnonzero(~chains["settled"].to_numpy(bool)),
        worst_nested_rhat(len(chains)),
    )
    figure = f"nested R-hat of the run's two halves reaches {nested_rhat:.2f}"
    subject = "The chain has" if len(chains) == 1 else "The chains have"
    if len(climbing):
        way = "climbs" if chains["change"].iloc[climbing].sum() > 0 else "falls"
        return f"{subject} not settled: the log joint of {_listed('chain', climbing)} still {way}."
    if nested_rhat > bound:
        return f"{subject} not settled: {figure}, and should not pass {bound:.2f}."
    return (
        f"{subject} settled: no log joint still climbs, and {figure}, where {bound:.2f} may pass."
    )


def on_agreement(posterior: Posterior, agree: bool | None, rhat: float, ess: float) -> str:
    if posterior.n_chains == 1 or posterior.n_draws < LEAST_DRAWS:
        return "The intervals may be too narrow."
    if agree:
        return (
            f"The chains agree: R-hat is at most {rhat:.2f}, with at least {ess:,.0f} effective "
            "draws, for the log joint and every topic's share. The estimates and their intervals "
            "can be read as the posterior's."
        )
    if agree is None:
        return (
            f"It is too early to say that the chains agree: they hold {ess:,.0f} effective draws, "
            f"and {LEAST_ESS} are needed. The intervals may be too narrow."
        )
    if rhat <= WORST_RHAT:
        cause = "their topics have like shares, but not the same terms"
    elif posterior.alignment.overlap.min() >= NEARLY_EQUAL:
        cause = f"they found the same topics but move slowly, and ordinary R-hat reaches {rhat:.2f}"
    else:
        cause = f"ordinary R-hat reaches {rhat:.2f}, as is usual on real text"
    return (
        f"The chains differ in their details: {cause}. So no one chain covers the posterior. Each "
        "interval allows for the differences between the chains in which its topic recurs, and "
        "mcse=True gives the error that they leave in an estimate."
    )
