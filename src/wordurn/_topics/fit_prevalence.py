"""How topics differ between groups of documents, or over time."""

from typing import Any

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._topics.answers_base import AnswersBase
from wordurn._topics.groups import Bins, group_documents, warn_of_respellings
from wordurn._topics.prevalence import group_prevalence


class Prevalence(AnswersBase):
    def prevalence(
        self, by: Any, *, bins: Bins = None, population: bool = False, prob: float = 0.9
    ) -> pd.DataFrame:
        """Each topic's mean proportion in each group of documents, with a credible interval.

        Rows are indexed by group and topic. The columns are `prevalence`, `lower`, `upper` and the
        group's number of `documents`. Documents with no value make a group of their own.

        Args:
            by: A metadata column's name, or one value a document.
            bins: For numbers, a count of equal bins or their edges. For dates, "day", "week",
                "month", "quarter", "year" or "decade"; a group is then named by its first day.
            population: By default an interval is of the mean over these very documents. True
                takes them as a sample, and gives the wider interval of the population's mean.
            prob: The mass of each interval.
        """
        prob = checks.probability("prob", prob)
        values = self._document_values("by", by)
        codes, groups = group_documents(values, bins)
        warn_of_respellings(groups)
        means, bounds = group_prevalence(self._posterior, codes, prob, [bool(population)])
        columns = {
            "prevalence": means.ravel(),
            "lower": bounds[0, 0].ravel(),
            "upper": bounds[0, 1].ravel(),
            "documents": np.repeat(np.bincount(codes), means.shape[1]),
        }
        name = "group" if values.name is None else str(values.name)
        if name == "topic" or name in columns:
            name = f"metadata_{name}"
        index = pd.MultiIndex.from_product([groups, self._topic_index], names=[name, "topic"])
        return pd.DataFrame(columns, index)
