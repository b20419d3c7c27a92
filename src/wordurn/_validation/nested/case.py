"""The witnesses of LDA with nested urns: enumeration, the collapsed sampler and the twin."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Named
from wordurn._core.errors import InputError
from wordurn._core.nesting import Nesting
from wordurn._core.seeds import child_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.exact.nested import NestedEnumeration, most_tokens
from wordurn._models.lda.model import LDA
from wordurn._topics.fit import Fit
from wordurn._validation.calibration import Replicate
from wordurn._validation.case import Case
from wordurn._validation.check import PendingCheck
from wordurn._validation.draws import (
    Exact,
    ExactSummary,
    Quantities,
    Sampled,
    SamplerFunction,
    arranged,
    count_divergences,
    posterior_variables,
)
from wordurn._validation.lda.draws import check_values, draw_categories
from wordurn._validation.lda.small import (
    quote_documents,
    sizes,
    stand_in_formula,
    stand_in_metadata,
)
from wordurn._validation.nested.whole import nested_fit_checks
from wordurn._validation.run import ValidationRun
from wordurn._validation.suite import cross_check

if TYPE_CHECKING:
    import pymc as pm

_TUNE, _THIN = 60, 3
_SMALL_CELLS = 400  # Of the documents' versions, up to which NUTS is tried.
_MOST_PAIRS, _MOST_SHARES, _FLOOR = 12, 8, 1e-30
_NUTS_CONCENTRATION = 30
_TOY = "aaab", "abb", "ac", "a"
_DIMENSIONS = {
    "z": ("token",),
    "theta": ("document", "topic"),
    "phi": ("topic", "term"),
    "versions": ("version", "topic", "term"),
    "document_phi": ("document", "topic", "term"),
    "alpha": ("topic",),
    "beta": (),
    "concentration": ("level", "topic"),
}


def gibbs(model: LDA, corpus: Corpus, /, *, draws: int, chains: int, random_seed: int) -> Named:
    """`LDA.sample` as a `SamplerFunction`. A tree would take longer than a toy's fit."""
    options: dict[str, Any] = {"tune": _TUNE, "thin": _THIN, "cores": 1, "progressbar": False}
    fit = model.sample(
        corpus,
        draws=draws,
        chains=chains,
        random_seed=random_seed,
        store_assignments=True,
        **options,
    )
    posterior, everything = fit._posterior.unaligned(), (chains, draws)
    own = {name: posterior[name] for name in _DIMENSIONS if name in posterior.variables}
    if "versions" in own:
        del own["phi"]
    return {name: v.draws(*map(np.arange, (*everything, *v.shape))) for name, v in own.items()}


class NestedCase(Case):
    model: LDA
    data: Corpus
    sampler: SamplerFunction = staticmethod(gibbs)
    draws, chains, pymc_tune, target_accept = 1000, 4, 500, 0.95
    pymc_draws = 500, 1500
    our_sampler, your_sampler = "Gibbs", "The sampler"
    your_draws, your_model = "The given posterior", "PyMC"
    coverage = "Coverage of 90% intervals"

    def __init__(self, model: LDA, corpus: Corpus, run: ValidationRun, where: str = "") -> None:
        self.model, self.data, self.run, self.where = model, corpus, run, where
        self.priors, self.rng = model._priors_for(corpus), stream(run.seed, f"case{where}")
        self.nesting = cast(Nesting, self.priors.nesting)
        tokens = self.rng.permutation(corpus.n_tokens)[:100].tolist()
        pairs = [(one, other) for one in tokens for other in tokens if one < other]
        self.pairs = [pairs[place] for place in self.rng.permutation(len(pairs))[:_MOST_PAIRS]]
        versions = self.rng.permutation(self.nesting.n_versions).tolist() * _MOST_SHARES
        self.shares = list(zip(tokens[:_MOST_SHARES], versions, strict=False))

    def sizes(self) -> dict[str, int]:
        return sizes(self.data, self.model.n_topics) | {"versions": self.nesting.n_versions}

    def describe_sampler(self) -> str:
        return (
            "wordurn's collapsed Gibbs sampler for nested urns. In a comparison of draws it "
            f"discards {_TUNE} sweeps, and then keeps one in {_THIN}."
        )

    def arrays(self, result: Sampled) -> Mapping[str, Any]:
        if isinstance(result, Fit):
            own = result._posterior.variables
            result = result.to_datatree(
                var_names=[n for n in _DIMENSIONS if n in own], aligned=False
            )
        found, corpus = posterior_variables(result), self.data
        if "z" not in found and not {"theta", "document_phi"} <= set(found):
            raise InputError(
                "A check of topics with versions needs z, or theta and document_phi, but the draws "
                f"have {', '.join(sorted(found)) or 'none'}. Sample with store_assignments=True."
            )
        lengths = {"topic": self.model.n_topics, "token": corpus.n_tokens}
        lengths |= {"version": self.nesting.n_versions, "level": self.nesting.n_levels}
        axes: dict[str, pd.Index] = {dim: pd.RangeIndex(size) for dim, size in lengths.items()}
        axes |= {"document": corpus.ids, "term": pd.Index(corpus.vocabulary)}
        return {
            name: arranged(found, name, {dim: axes[dim] for dim in dims})
            for name, dims in _DIMENSIONS.items()
            if name in found and (name != "phi" or self.nesting.n_versions == 1)
        }

    def _state(self, result: Sampled) -> Named:
        """With z, and with any phi as the only version."""
        state = {name: values.to_numpy() for name, values in self.arrays(result).items()}
        for name, values in state.items():
            kind = "phi" if _DIMENSIONS[name][-1:] == ("term",) else name
            check_values(kind, values, self.model.n_topics)
        if "z" not in state:
            documents, by_term = self.data.token_documents(), state["document_phi"].swapaxes(-1, -2)
            weights = (
                state["theta"][..., documents, :] * by_term[..., documents, self.data.terms, :]
            )
            state["z"] = draw_categories(weights, self.rng)
        if "phi" in state:
            state["versions"] = state["phi"][..., None, :, :]
        return state | {"z": state["z"].astype(np.int64)}

    def _share_name(self, token: int, version: int) -> str:
        term = self.data.vocabulary[self.data.terms[token]]
        return f"P({term} | version {version} of token {token}'s topic)"

    def _of_tokens(self, z: Array) -> Quantities:
        return {f"tokens {i} and {j} share a topic": z[..., i] == z[..., j] for i, j in self.pairs}

    def _of_priors(self, state: Named) -> Quantities:
        found = {}
        if self.priors.alpha_hyperprior and "alpha" in state:
            found["log alpha"] = np.log(state["alpha"]).mean(axis=-1)
        if self.priors.beta_hyperprior and "beta" in state:
            found["log beta"] = np.log(state["beta"])
        for level in range(len(self.nesting.hyperpriors) if "concentration" in state else 0):
            logs = np.log(state["concentration"][..., level, :])
            found[f"log concentration at level {level}"] = logs.mean(axis=-1)
        return found

    def quantities(self, source: str, result: Sampled) -> Quantities:
        state = self._state(result)
        z, found = state["z"], self._of_tokens(state["z"]) | self._of_priors(state)
        for token, version in self.shares if "versions" in state else []:
            shares = state["versions"][..., version, :, self.data.terms[token]]
            own = np.take_along_axis(shares, z[..., token, None], -1)[..., 0]
            found[self._share_name(token, version)] = own
        return found

    def _exact(self) -> Exact | None:
        if self.priors.are_sampled or self.data.n_tokens > most_tokens(self.model.n_topics):
            self.run.notes.append(
                "The posterior was not enumerated: that needs a toy and fixed priors."
            )
            return None
        exact, known = NestedEnumeration(self.priors, self.data), {}
        for name, shared in self._of_tokens(exact.assignments).items():
            mean = float(np.clip(exact.probabilities @ shared, 0, 1))
            known[name] = ExactSummary(mean, np.sqrt(mean * (1 - mean)))
        for token, version in self.shares:
            term = int(self.data.terms[token])
            mean, square = (exact.share_moment(token, version, term, power) for power in (1, 2))
            sd = np.sqrt(max(square - mean**2, 0))
            known[self._share_name(token, version)] = ExactSummary(mean, sd)
        return Exact("enumeration", known)

    def twins(self) -> dict[str, "pm.Model"]:
        return {"PyMC": self.model.to_pymc(self.data)}

    def replicates(self, sampler: SamplerFunction | None) -> list[Replicate]:
        """Under priors that are all learned."""
        mild = (6.0, 6.0)
        model = replace(self.model, alpha_hyperprior=mild, beta_hyperprior=mild)  # type: ignore[arg-type]
        model = replace(model, concentration_hyperprior=(4.0, 1.0))  # type: ignore[arg-type]
        fit = partial(_replicate, sampler or gibbs, model, self.data.metadata, self.data.n_terms)
        return self.run.repeat("Calibration", fit, 600 if self.run.thorough else 60)

    def statistics(self, state: Named) -> Quantities:
        """Label-free averages over a simulated corpus, and then what intervals are quoted for."""
        z, terms, documents = state["z"], self.data.terms, self.data.token_documents()
        first, second = np.triu_indices(len(terms), 1)
        shared, alike = z[..., first] == z[..., second], terms[first] == terms[second]
        bursts = shared & alike & (documents[first] == documents[second])
        found = {"token pairs that share a topic": shared, "pairs that are a burst": bursts}
        found = {name: pairs.mean(axis=-1) for name, pairs in found.items()} | self._of_priors(
            state
        )
        if "versions" in state:
            by_token = state["versions"].swapaxes(-1, -2)[
                ..., self.nesting.of_document[documents], terms, :
            ]
            own = np.maximum(np.take_along_axis(by_token, z[..., None], -1)[..., 0], _FLOOR)
            found["log share of a token's term in its version"] = np.log(own).mean(axis=-1)
            found["concentration of the versions"] = (state["versions"] ** 2).mean(
                axis=(-1, -2, -3)
            )
            found["shares of the tokens' terms in their versions"] = own
        return found

    def compare(self, twin: "pm.Model | None", posterior: Sampled | None) -> list[PendingCheck]:
        corpus = self.data
        if corpus.n_documents * corpus.n_terms * self.model.n_topics <= _SMALL_CELLS:
            return cross_check(self, twin, posterior)
        if twin is not None or posterior is not None:
            raise InputError(
                "Other draws of topics with versions can be compared only on a toy, with at most "
                f"{_SMALL_CELLS} documents × topics × terms. validate(fit) checks any fit."
            )
        return self.whole_checks()

    def whole_checks(self, **options: Any) -> list[PendingCheck]:
        run = self.run
        run.witnesses["The fit of the whole corpus"] = "LDA.sample, with its default tuning."
        options |= {"cores": run.cores, "progressbar": run.progressbar, "store_assignments": True}
        seed = child_seed(run.seed, "whole corpus")
        fit = self.model.sample(self.data, draws=24, thin=4, chains=4, random_seed=seed, **options)
        return nested_fit_checks(fit, run)


class NestedToy(NestedCase):
    """A toy with the model's kinds of levels. Under the usual priors it would show no burst."""

    def __init__(self, model: LDA, corpus: Corpus | None, run: ValidationRun) -> None:
        self.real = None if corpus is None else NestedCase(model, corpus, run)
        self.given, levels = model, _stand_in_levels(model)
        small = LDA(2, alpha=[0.7, 1.2], beta=[1.5, 0.8, 1.2], concentration=4, **levels)
        toy = Corpus.from_tokens(map(list, _TOY), metadata=_stand_in_metadata(len(_TOY), model))
        super().__init__(small, toy, run, ", on a toy")
        run.notes.append(
            f"So few words can show bursts only under mild priors, so the toy's model is {small}, "
            f"and calibration learns priors near those. Its documents are {quote_documents(toy)}."
        )

    def within_reach(self) -> NestedCase:
        """A version of a version may all but lack a term, and NUTS is then lost in a funnel."""
        stiff = replace(self.model, beta=[4, 3, 5], concentration=_NUTS_CONCENTRATION)  # type: ignore[arg-type]
        return NestedCase(stiff, self.data, self.run, ", on a toy with milder priors")

    def further_checks(self, sampler: SamplerFunction | None) -> list[PendingCheck]:
        if sampler is not None:
            self.run.notes.append("Whole corpora were left out: their checks read our own tables.")
            return []
        if self.real:
            return self.real.whole_checks()
        given, levels = self.given, _stand_in_levels(self.given)
        formula = given.prevalence and stand_in_formula(has_groups="|" in given.prevalence)
        source = LDA(given.n_topics, alpha=0.2, beta=0.1, concentration=30, **levels)
        n_terms = 300 if isinstance(given.beta, float) else given.beta.shape[-1]
        made = replace(source, seed_words=given.seed_words).simulate(
            200, 100, n_terms, metadata=_stand_in_metadata(200, given), random_seed=self.run.seed
        )
        self.run.notes.append("The model itself was fitted to 200 simulated documents.")
        model = replace(given, prevalence=formula, **levels)
        return NestedCase(model, made.corpus, self.run).whole_checks()


def _stand_in_levels(model: LDA) -> dict[str, Any]:
    content = tuple(f"group_{level}" for level in range(len(model.content)))
    return {"bursty": True, "content": content, "drift": model.drift and "period", "bins": None}


def _stand_in_metadata(n_documents: int, model: LDA) -> pd.DataFrame:
    """Even among four documents, some versions have several children, and some one."""
    table, places = stand_in_metadata(n_documents), np.arange(n_documents)
    for level, name in enumerate(_stand_in_levels(model)["content"]):
        table[name] = places % 3 if level else places % 4 == 2
    return table.assign(period=np.array([1, 1, 1, 6, 7, 8, 9])[places % 7])


def _replicate(
    sampler: SamplerFunction, model: LDA, metadata: pd.DataFrame, n_terms: int, seed: int
) -> Replicate:
    made = model.simulate(len(metadata), 5, n_terms, metadata=metadata, random_seed=seed)
    case = NestedCase(model, made.corpus, ValidationRun(seed))
    truth = {name: np.asarray(getattr(made, name)) for name in ("z", "alpha", "concentration")}
    truth |= {"versions": np.asarray(made.versions), "beta": np.array(np.min(made.beta))}
    result = sampler(model, made.corpus, draws=60, chains=1, random_seed=child_seed(seed, "fit"))
    state = case._state(result)
    drawn, has_versions = case.statistics(state), "versions" in state
    return Replicate(case.statistics(truth), drawn, count_divergences(result), has_versions)
