"""Open a saved fit, whatever its kind of model."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from wordurn._core.errors import InputError, warn
from wordurn._core.files import PathLike
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.model import LDA
from wordurn._topics.findings import on_cut_short
from wordurn._topics.fit import Fit
from wordurn._topics.protocol import FittableModel

if TYPE_CHECKING:
    import pymc as pm

    from wordurn._models.declared.topics.model import TopicModel


def load(
    path: PathLike, *, declare: "Callable[[Corpus], pm.Model] | TopicModel | None" = None
) -> Fit:
    """Read a saved fit, or a checkpoint that holds draws.

    Parameters
    ----------
    path : str or path
        A file that `Fit.save`, or a run with a `checkpoint`, wrote in this or an earlier release.
    declare : callable or TopicModel, optional
        The function of a `TopicModel`'s fit, since a file holds no code. Only `transform`, `infer`,
        `perplexity`, `extend` and some models' `log_likelihood` need it.

    Returns
    -------
    Fit
        It gives the same answers as the fit that was saved, and can go on sampling.

    Raises
    ------
    InputError
        The file is missing, damaged, not a fit, or from a newer release.
    """
    from wordurn._engine.storage import read_run
    from wordurn._topics.saving import restore, with_saved_names

    saved = read_run(path)
    arguments = dict(saved.model)
    kind = arguments.pop("kind")
    if saved.corpus is None or saved.trace.n_draws == 0:
        what = "of a collapsed PyMC model" if saved.corpus is None else "with no draws yet"
        raise InputError(f"{path} is a checkpoint {what}. Repeat the call that made it to go on.")
    kinds: dict[object, Callable[..., FittableModel]] = {"LDA": LDA}
    if kind == "TopicModel":
        from wordurn._models.declared.topics.model import SampledModel  # It imports PyMC.

        kinds[kind] = partial(SampledModel, saved.corpus, declare=declare)
    try:
        model = kinds[kind](**arguments)
    except (KeyError, TypeError):
        raise InputError(f"{path} holds a newer kind of {kind} model. Upgrade wordurn.") from None
    fit = Fit(model, saved.corpus, restore(path, saved, model, saved.corpus))
    if saved.trace.cut_short:
        warn(f"{path}: {on_cut_short(saved.trace)}")
    return fit._with(with_saved_names(fit._fitted, path, saved.groups))
