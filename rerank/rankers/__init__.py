"""The built-in rankers, and the module that holds each."""

MODULES = {"joint": "joint", "tags": "tags", "transfer": "neighbours", "visual": "neighbours"}
