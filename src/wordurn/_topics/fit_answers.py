"""The summaries that a fit gives of its own corpus."""

from wordurn._topics.fit_exports import Exports
from wordurn._topics.fit_prevalence import Prevalence
from wordurn._topics.fit_similarity import Similarity


class Answers(Exports, Prevalence, Similarity):
    """Everything that a fit says about the documents that it was sampled on."""
