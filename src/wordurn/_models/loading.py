"""Open a saved fit, whatever its kind of model."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from wordurn._core.errors import InputError, warn
from wordurn._core.files import PathLike
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.shards.corpus import ShardedCorpus
from wordurn._engine.saved import SavedRun
from wordurn._models.lda.model import LDA
from wordurn._models.lda.resuming import saved_design
from wordurn._posterior.bound import BoundModel
from wordurn._topics.diagnosis.findings import on_cut_short
from wordurn._topics.fit import Fit
from wordurn._topics.fitted import Fitted
from wordurn._topics.names import with_saved_names

if TYPE_CHECKING:
    import pymc as pm

    from wordurn._models.declared.topics.model import TopicModel


def load(
    path: PathLike,
    *,
    declare: "Callable[[Corpus], pm.Model] | TopicModel | None" = None,
    corpus: ShardedCorpus | None = None,
) -> Fit:
    """Read a saved fit, or a checkpoint that holds draws.

    Parameters
    ----------
    path : str or path
        A file that `Fit.save`, or a run with a `checkpoint`, wrote in this or an earlier release.
    declare : callable or TopicModel, optional
        The function of a `TopicModel`'s fit, since a file holds no code. Only `transform`, `infer`,
        `perplexity`, `extend` and some models' `log_likelihood` need it.
    corpus : ShardedCorpus, optional
        The documents of a fit that Dask workers made, since its file holds only a sample. Only
        `theta`, `document_topics`, `prevalence`, `effects` and exports of documents need them.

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
    from wordurn._posterior.saving import restore

    saved = read_run(path)
    if saved.corpus is None or saved.trace.n_draws == 0:
        what = "of a collapsed PyMC model" if saved.corpus is None else "with no draws yet"
        raise InputError(f"{path} is a checkpoint {what}. Repeat the call that made it to go on.")
    try:
        bound = _bound_model(saved, saved.corpus, declare)
    except (KeyError, TypeError):
        kind = saved.model.get("kind")
        raise InputError(f"{path} holds a newer kind of {kind} model. Upgrade wordurn.") from None
    bound.check_states(saved.trace)
    fitted = Fitted(bound, restore(path, bound, saved.trace, saved.groups))
    if saved.trace.cut_short:
        warn(f"{path}: {on_cut_short(saved.trace)}")
    fitted = with_saved_names(fitted, path, saved.groups)
    if corpus is not None and not (isinstance(corpus, ShardedCorpus) and saved.corpus._whole):
        raise InputError("corpus is only for the fit of a ShardedCorpus, and must be one.")
    if saved.corpus._whole:
        from wordurn._models.lda.sharded.fit import with_shards

        return with_shards(fitted, corpus)
    return Fit._of(fitted)


def _bound_model(saved: SavedRun, corpus: Corpus, declare: Any) -> BoundModel:
    arguments: dict[str, Any] = dict(saved.model)
    kind = arguments.pop("kind")
    if kind == "TopicModel":
        from wordurn._models.declared.topics.model import restored  # It imports PyMC.

        return restored(corpus, declare, **arguments)
    if kind != "LDA":
        raise KeyError(kind)
    formula, _ = arguments.pop("prevalence", None), arguments.pop("design", None)
    model = LDA(**arguments)
    if formula is None:
        return model._bound(corpus)
    vars(model)["prevalence"] = formula  # Here it is only the title of the saved design.
    return model._bound(corpus, saved_design(saved, model))
