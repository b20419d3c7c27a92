"""The summaries that a fit gives of its own corpus."""

from wordurn._api.fit_base import FitBase


class Answers(FitBase):
    pass
