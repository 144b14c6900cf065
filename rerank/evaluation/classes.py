"""Classes as a ground truth: an item is relevant if it shares a label with the query."""

from collections.abc import Mapping
from typing import Any, Self

from rerank.evaluation.by_class import judge_by_class
from rerank.evaluation.judge import Judge, Rules
from rerank.evaluation.label_arrays import label_records
from rerank.evaluation.labels import Labels
from rerank.ranking import Ranking
from rerank.ranking.names import encode


class Classes(Labels):
    """The class of each item, by name. A name that occurs with several labels has them all."""

    default_metrics = ("map", "map@20", "p@4", "p@20", "recall@20")

    @classmethod
    def from_labels(cls, labels: Any) -> Self:
        """From the labels of item 0, item 1, and so on.

        They may be a row or a column, a list or set for each item, or an items × labels matrix
        of 0 and 1.
        """
        return cls(*label_records(labels))

    @classmethod
    def from_dict(cls, classes: Mapping[Any, Any]) -> Self:
        """From `{name: class}` or `{name: labels}`."""
        return cls(classes.keys(), [labels for _, labels in classes.items()])

    def __repr__(self) -> str:
        items, classes = (len(encode(ids)[0]) for ids in (self.names, self.labels))
        return f"Classes: {items:,} items in {classes:,} classes"

    def judge(self, ranking: Ranking, rules: Rules) -> Judge:
        return judge_by_class(ranking, self, rules)
