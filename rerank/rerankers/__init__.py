"""The built-in re-rankers, and the module that holds each."""

MODULES = {"diffusion": "diffusion", "k-reciprocal": "k_reciprocal", "reciprocal": "reciprocal"}
