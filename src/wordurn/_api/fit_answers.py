"""The summaries that a fit gives of its own corpus."""

from wordurn._api.fit_summaries import Summaries


class Answers(Summaries):
    """Everything that a fit says about the documents that it was sampled on."""
