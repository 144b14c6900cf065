"""The built-in fusers, and the module that holds each. Some live with their re-ranker."""

MODULES = {
    "borda": "borda",
    "contextrr": ".rerankers.contextrr",
    "corgraph": ".rerankers.corgraph",
    "cprr": ".rerankers.cprr",
    "graph": "graph",
    "lhrr": ".rerankers.lhrr",
    "rdpac": ".rerankers.rdpac",
    "reciprocal-graph": ".rerankers.reciprocal_graph",
    "rfe": ".rerankers.rfe",
    "rkgraph": ".rerankers.rkgraph",
    "rlsim": ".rerankers.rlsim",
    "rrf": "rrf",
}
