"""What a fit says about new documents."""

from wordurn._api.fit_base import FitBase


class Prediction(FitBase):
    pass
