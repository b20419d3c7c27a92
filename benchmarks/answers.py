"""Time a default fit's summaries beside the fit itself, and watch the peak of memory.

python benchmarks/answers.py --corpora DIR
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

import wordurn as wu


def questions(fit, folder):
    groups = np.arange(fit.corpus.n_documents) % 20
    return {
        "topics": fit.topics,
        "diagnostics": fit.diagnostics,
        "topic_terms": fit.topic_terms,
        "word_topics": lambda: fit.word_topics(fit.corpus.ids[0]),
        "coherence": fit.coherence,
        "search": lambda: fit.search(fit.corpus.vocabulary[:3]),
        "prevalence": lambda: fit.prevalence(groups),
        "document_topics": fit.document_topics,
        "report": lambda: fit.report(folder / "report.html"),
    }


def timed(job):
    start = time.process_time()
    result = job()
    return result, time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument("--topics", type=int, default=50)
    arguments = parser.parse_args()
    corpus = wu.read_corpus(arguments.corpora / "ap" / "ap.dat")
    lda, options = wu.LDA(arguments.topics), {"cores": 1, "random_seed": 1, "progressbar": False}
    with tempfile.TemporaryDirectory() as folder:
        small = lda.sample(corpus[:20], tune=1, draws=40, thin=1, **options)
        for job in questions(small, Path(folder)).values():
            job()  # Imports and compilation are not timed.
        fit, sampling = timed(lambda: lda.sample(corpus, **options))
        sampling += timed(lambda: fit._posterior.alignment)[1]
        print(f"{'sample and align':16} {sampling:6.2f} s of CPU")
        for name, job in questions(fit, Path(folder)).items():
            seconds = timed(job)[1]
            print(f"{name:16} {seconds:6.2f} s  {seconds / sampling:6.1%} of the fit")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
