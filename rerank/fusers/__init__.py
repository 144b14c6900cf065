"""The built-in fusers, and the module that holds each."""

MODULES = {"borda": "borda", "rrf": "rrf"}
