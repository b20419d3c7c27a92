"""Small corpora with known themes."""

import numpy as np
import pandas as pd

import wordurn as wu

THEMES = {
    "sea": ["ship", "harbour", "sail", "tide", "anchor", "wave"],
    "farm": ["wheat", "plough", "barn", "harvest", "cattle", "field"],
    "law": ["court", "judge", "statute", "appeal", "jury", "verdict"],
}


def sample(model, corpus, **options):
    model = wu.LDA(model) if isinstance(model, int) else model
    defaults = {"tune": 100, "random_seed": 1, "cores": 1, "progressbar": False}
    return model.sample(corpus, **defaults | options)


def themed_corpus():
    """Each document has one theme and a common word. Document d5 is empty."""
    rng = np.random.default_rng(3)
    themes = [list(THEMES)[number % 3] for number in range(60)]
    texts = [" ".join([*rng.choice(THEMES[theme], 20), "common"]) + "." for theme in themes]
    texts[5] = ""
    metadata = {
        "theme": themes,
        "year": 1990 + np.arange(60) // 5,
        "date": pd.date_range("2020-01-01", periods=60, freq="5D").strftime("%Y-%m-%d"),
    }
    ids = [f"d{number}" for number in range(60)]
    return wu.Corpus.from_texts(texts, ids=ids, metadata=metadata, stop_words=None)


def topic_of(fit, theme):
    return int(fit.phi[THEMES[theme]].sum(axis=1).idxmax())
