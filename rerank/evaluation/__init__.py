"""Scoring a Ranking against a ground truth."""

from rerank.evaluation.results import Evaluation
from rerank.evaluation.scorer import Scorer, checked_metrics, evaluate, metric_steps, shared_rules

__all__ = ["Evaluation", "Scorer", "checked_metrics", "evaluate", "metric_steps", "shared_rules"]
