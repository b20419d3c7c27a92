"""The tables in docs/speed.md. It needs Linux, two idle cores and about ten minutes."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import against_peers
import engines
import numpy as np
import page
import pandas as pd
import whole_fits

import wordurn as wu

FILES = {"AP": "ap/ap.dat", "NIPS": "nips/docword.nips-min21.txt.gz"}
SHORT, SHORT_LENGTH = "short", 12

type Row = dict[str, object]


def short_texts(corpus: wu.Corpus) -> wu.Corpus:
    """Every second document, shuffled and cut into pieces of 12 words."""
    rng, pieces = np.random.default_rng(0), []
    for words in corpus.to_tokens()[::2]:
        whole = len(words) - len(words) % SHORT_LENGTH
        pieces += rng.permutation(words)[:whole].reshape(-1, SHORT_LENGTH).tolist()
    return wu.Corpus.from_tokens(pieces)


def peers(options: argparse.Namespace) -> Iterator[Row]:
    for name in options.only:
        corpus = wu.read_corpus(options.corpora / FILES["AP" if name == SHORT else name])
        corpus = short_texts(corpus) if name == SHORT else corpus
        for n_topics in options.topics:
            sweeps, rounds = (50, 1) if n_topics > 100 else (100, 3)  # The peers slow down.
            row = against_peers.measure(corpus, n_topics, sweeps, rounds, options.peers)
            yield {"corpus": name, "topics": n_topics, "sweeps": sweeps, **row}


def default_fit(options: argparse.Namespace) -> Iterator[Row]:
    for name in filter(FILES.get, options.only):
        path = options.corpora / FILES[name]
        for n_topics in options.fit_topics:
            row = whole_fits.in_new_process(whole_fits.default_fit, path, n_topics)
            yield {"corpus": name, "topics": n_topics, **row}


def scale(options: argparse.Namespace) -> Iterator[Row]:
    for n_tokens in options.tokens:
        yield {"tokens": n_tokens, **whole_fits.in_new_process(whole_fits.large_corpus, n_tokens)}


def one_chain(options: argparse.Namespace) -> Iterator[Row]:
    corpus = wu.read_corpus(options.corpora / FILES["AP"])
    z = whole_fits.settled_state(corpus)
    for kernel, cores in ("lanes", 1), ("partial", 1), ("partial", 2):
        yield {"kernel": kernel, "cores": cores, **whole_fits.one_chain(corpus, z, kernel, cores)}


def as_they_come(rows: Iterator[Row]) -> Iterator[Row]:
    for row in rows:
        print(pd.Series(row).to_json(double_precision=3), file=sys.stderr, flush=True)
        yield row


def main() -> None:
    parts = {part.__name__: part for part in (peers, default_fit, scale, one_chain)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help="holds ap/ and nips/")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--only", nargs="+", choices=[*FILES, SHORT], default=["AP", SHORT])
    parser.add_argument("--peers", nargs="+", choices=engines.PEERS, default=list(engines.PEERS))
    parser.add_argument("--topics", nargs="+", type=int, default=[20, 100, 500, 1000])
    parser.add_argument("--fit-topics", nargs="+", type=int, default=[20])
    parser.add_argument("--tokens", nargs="+", type=int, default=[10**6, 10**7])
    parser.add_argument("--plot", type=Path, help="where to draw the comparison with the peers")
    parser.add_argument("--page", type=Path, help="a Markdown file whose tables to replace")
    options = parser.parse_args()
    page.publish("machine", page.machine(), options.page)
    for name in options.parts:
        table = pd.DataFrame(as_they_come(parts[name](options)))
        if name == "peers" and options.plot:
            against_peers.plot(table, options.plot)
        tables = against_peers.times_and_log_joints(table) if name == "peers" else [table]
        page.publish(name, "\n\n".join(map(page.markdown, tables)), options.page)


if __name__ == "__main__":
    main()
