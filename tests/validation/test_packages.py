"""Other packages. `benchmarks/other_packages.py` gives the verdict on each."""

import pytest
from validation.planted import Planted

import wordurn as wu
from wordurn._validation.lda.case import ToyCase
from wordurn._validation.run import ValidationRun
from wordurn._validation.suite import against

QUIET = {"random_seed": 0, "progressbar": False, "max_tokens": 1000}


def knows_only_used_terms(model, corpus, *, draws, chains, random_seed):
    options = {"draws": draws, "chains": chains, "random_seed": random_seed}
    words = corpus.terms.astype(str)
    texts = [words[a:b] for a, b in zip(corpus.offsets, corpus.offsets[1:], strict=False)]
    return {"z": Planted()(model, wu.Corpus.from_tokens(map(list, texts)), **options)["z"]}


def test_a_sampler_that_knows_only_the_terms_that_occur_agrees():
    result = wu.validate(wu.LDA(3), sampler=knows_only_used_terms, **QUIET)
    assert result.verdict == "agree"
    assert "corpora that use every term" in " ".join(result.notes)


@pytest.mark.parametrize("package", ["tomotopy", "lda"])
def test_an_adapter_agrees_with_enumeration(package):
    pytest.importorskip(package)
    sampler = wu.testing.adapter(package)
    toy = ToyCase(wu.LDA(3, alpha=0.1, beta=0.1), None, ValidationRun(0), "auto", sampler)
    assert against(toy, toy.sample(sampler), toy.exact)(0.01).verdict == "agree"


def test_a_variational_method_disagrees_and_is_excused():
    sampler, model = wu.testing.adapter("scikit-learn"), wu.LDA(2, alpha=0.5, beta=0.3)
    corpus = model.simulate(300, 10, 20, random_seed=0).corpus
    draws = sampler(model, corpus, draws=24, chains=1, random_seed=0)
    assert wu.compare(model, corpus, posterior=draws, random_seed=0).verdict == "disagree"
    assert "does not claim to be exact" in sampler.caveat


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wu.validate(wu.LDA(2), sampler="stan"), "tomotopy"),
        (lambda: wu.testing.adapter("lda", threads=2), "one thread only"),
        (lambda: wu.validate(wu.BetaBernoulli(1, 1), sampler="lda"), "only as an LDA"),
        (lambda: wu.validate(wu.LDA(2, prevalence="x"), sampler="lda"), "fixed priors"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(wu.InputError, match=message):
        call()
