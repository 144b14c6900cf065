"""The built-in metrics, and the module that holds each."""

MODULES = {
    "cmc": "ranks",
    "linear-map": "ranks",
    "map": "precision",
    "mrr": "ranks",
    "ndcg": "gain",
    "p": "precision",
    "recall": "precision",
}
