"""The verdict on other packages: the table of docs/other-packages.md.

    python benchmarks/other_packages.py --corpora DIR [--only NAME ...] [--threads 1 2]

Each package is set against enumeration on a toy, and judged on every token of real text. Our own
sampler goes through both by the same route. A gap is the widest of a check, in standard errors.
"""

import argparse
import itertools
from pathlib import Path

import wordurn as wu
from wordurn._validation.lda.case import Gibbs
from wordurn._validation.peers.adapters import PACKAGES

TOY = wu.Corpus.from_tokens([list("aab"), list("bcc"), list("cda")])
TOY_MODEL = wu.LDA(3, alpha=0.5, beta=0.3)
DOCUMENTS, TOPICS = 500, 10
# A chain's draws of the toy. topica fits anew for each, and MALLET's threads sleep every sweep.
DRAWS, FEWER_DRAWS = 3000, {("topica", 1): 500, ("topica", 2): 500, ("mallet", 2): 100}
QUIET = {"random_seed": 1, "progressbar": False}


def verdict(sampler, model: wu.LDA, corpus: wu.Corpus, draws: int, chains: int) -> str:
    drawn = sampler(model, corpus, draws=draws, chains=chains, random_seed=1)
    result = wu.compare(model, corpus, posterior=drawn, **QUIET)
    if not result.passed:
        print(*(f"    {check.name}: {check.reason}" for check in result.checks), sep="\n")
    gap = max(check.table["z"].abs().max() for check in result.checks if len(check.table))
    return f"{result.verdict} | {gap:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help="holds kos/")
    parser.add_argument("--only", nargs="+", default=["wordurn", *PACKAGES])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    options = parser.parse_args()
    # Through tokens, so that every term occurs: some packages know no others.
    kos = wu.read_corpus(options.corpora / "kos/docword.kos.txt")
    text = wu.Corpus.from_tokens(kos[:DOCUMENTS].to_tokens())
    print("| package | threads | toy | gap | KOS | gap |")
    for package, threads in itertools.product(options.only, options.threads):
        if threads > 1 and package in ("wordurn", "lda"):
            continue
        sampler = Gibbs() if package == "wordurn" else wu.testing.adapter(package, threads=threads)
        draws = FEWER_DRAWS.get((package, threads), DRAWS)
        toy = verdict(sampler, TOY_MODEL, TOY, draws, chains=4)
        real = verdict(sampler, wu.LDA(TOPICS, alpha=0.1, beta=0.01), text, draws=6, chains=4)
        print(f"| {package} | {threads} | {toy} | {real} |", flush=True)


if __name__ == "__main__":
    main()
