"""The tables of samplers in docs/speed.md. It needs Linux, two idle cores and about an hour."""

import argparse
import itertools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import against_peers
import engines
import pandas as pd
import whole_fits

import wordurn as wu

FILES = {"AP": "ap/ap.dat", "NIPS": "nips/docword.nips-min21.txt.gz"}
SWEEPS = {"AP": 200, "NIPS": 100}  # Halved above 100 topics, where the peers are slow.

type Row = dict[str, object]


def peers(options: argparse.Namespace) -> Iterator[Row]:
    for name in options.only:
        corpus = wu.read_corpus(options.corpora / FILES[name])
        for n_topics in options.topics:
            sweeps = SWEEPS[name] // (2 if n_topics > 100 else 1)
            row = against_peers.measure(corpus, n_topics, sweeps, options.peers)
            yield {"corpus": name, "topics": n_topics, "sweeps": sweeps, **row}


def cores(options: argparse.Namespace) -> Iterator[Row]:
    for name, n_topics in ("AP", 20), ("AP", 50), ("AP", 200), ("NIPS", 50):
        if name in options.only:
            path = options.corpora / FILES[name]
            row = whole_fits.in_new_process(whole_fits.default_fit, path, n_topics)
            yield {"corpus": name, "topics": n_topics, **row}


def scale(_: argparse.Namespace) -> Iterator[Row]:
    """The sizes take turns, because a shared machine's speed drifts from one minute to the next."""
    for turn, n_tokens in itertools.product(range(1, 4), (10**6, 10**7, 10**8)):
        row = whole_fits.in_new_process(whole_fits.large_corpus, n_tokens)
        yield {"turn": turn, "tokens": n_tokens, **row}


def one_chain(options: argparse.Namespace) -> Iterator[Row]:
    corpus = wu.read_corpus(options.corpora / FILES["AP"])
    for kernel, n_cores in ("lanes", 1), ("partial", 1), ("partial", 2):
        yield {"kernel": kernel, "cores": n_cores, **whole_fits.one_chain(corpus, kernel, n_cores)}


def as_they_come(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        print(pd.Series(row).to_json(double_precision=3), file=sys.stderr, flush=True)
        yield row


def main() -> None:
    parts = {part.__name__: part for part in (peers, cores, scale, one_chain)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help="holds ap/ and nips/")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--only", nargs="+", choices=FILES, default=list(FILES))
    parser.add_argument("--peers", nargs="+", choices=engines.PEERS, default=list(engines.PEERS))
    parser.add_argument("--topics", nargs="+", type=int, default=[20, 50, 100, 200, 500, 1000])
    parser.add_argument("--plot", type=Path, help="where to draw the comparison with the peers")
    options = parser.parse_args()
    for name in options.parts:
        table = pd.DataFrame(as_they_come(parts[name](options)))
        print(table.to_string(index=False, float_format="{:.3f}".format), end="\n\n", flush=True)
        if name == "peers" and options.plot:
            against_peers.plot(table, options.plot)


if __name__ == "__main__":
    main()
