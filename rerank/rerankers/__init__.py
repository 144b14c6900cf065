"""The built-in re-rankers, and the module that holds each."""

MODULES = {
    "assignment": "matching",
    "csls": "hubs",
    "inverted-softmax": "hubs",
    "nnn": "hubs",
    "sinkhorn": "matching",
    "diffusion": "diffusion",
    "k-reciprocal": "k_reciprocal",
    "reciprocal": "reciprocal",
}
