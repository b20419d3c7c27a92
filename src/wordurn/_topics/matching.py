"""Match the topics of two fits."""

import numpy as np
import pandas as pd

from wordurn._core.errors import InputError, warn
from wordurn._topics.fit import Fit

_TERMS, _LEAST_SHARED_MASS = 5, 0.9


def match_topics(fit: Fit, other: Fit) -> pd.DataFrame:
    """Pair each topic of one fit with a topic of another, such as a fit with another seed.

    No topic is used twice, and the pairs have the largest total overlap. Terms are matched by
    name, so the fits may differ in their documents, vocabularies and numbers of topics.

    Parameters
    ----------
    fit, other : Fit
        The two fits.

    Returns
    -------
    pandas.DataFrame
        A row for each topic of `fit`. `match` is a topic of `other`, or missing if `other` has too
        few. `overlap` is the sum over the terms of √(p q), from 0 to 1; at 0.85 or more, two topics
        read as the same. `chains` and `reliable` are the topic's own stability, and `terms` and
        `match_terms` list the top terms of both. Named topics add `name` and `match_name`.

    Examples
    --------
    >>> import wordurn as wu
    >>> corpus = wu.Corpus.from_tokens([["ship", "sail", "ship"], ["corn", "farm", "corn"]] * 10)
    >>> fits = [wu.LDA(2).sample(corpus, random_seed=seed, progressbar=False) for seed in (1, 2)]
    >>> wu.match_topics(*fits)["overlap"].round(2).tolist()
    [1.0, 1.0]
    """
    from scipy.optimize import linear_sum_assignment

    for name, given in {"fit": fit, "other": other}.items():
        if not isinstance(given, Fit):
            raise InputError(f"{name} must be a Fit, not {type(given).__name__}.")
    ours, theirs = (table.to_numpy() for table in fit.phi.align(other.phi, "inner", axis=1))
    if ours.size == 0:
        raise InputError("The two fits have no term in common.")
    if (mass := min(ours.sum(axis=1).mean(), theirs.sum(axis=1).mean())) < _LEAST_SHARED_MASS:
        warn(
            f"The terms that both fits know hold only {mass:.0%} of one fit's topics, so even "
            "like topics have a low overlap."
        )
    scores = np.minimum(np.sqrt(ours) @ np.sqrt(theirs).T, 1)
    topics, matches = linear_sum_assignment(scores, maximize=True)
    own, fitted = fit._fitted, other._fitted
    pairs = {
        "match": pd.array(matches, "Int64"),
        "overlap": scores[topics, matches],
        "match_terms": fitted.vocabulary[fitted.ranked_terms(_TERMS, None)[matches]].tolist(),
    }
    if any(fitted.topic_names):
        pairs["match_name"] = [fitted.shown_name(topic) for topic in matches]
    table = pd.DataFrame(pairs, topics).reindex(own.topic_index)
    terms = own.vocabulary[own.ranked_terms(_TERMS, None)].tolist()
    return table.assign(**own.topic_columns(), terms=terms, match_terms=table.pop("match_terms"))
