from typing import Annotated, Any

import typer

import rerank
from rerank.cli import display, options
from rerank.cli.command import command, new_app
from rerank.text_to_image.retrieval import DEFAULT_RANKER

app = new_app()


@command(app, "search", 'rerank search contest/ "a dog catches a frisbee"')
def run(
    folder: options.DatasetFolder,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", hidden=True)],
    methods: options.Methods = None,
    encoder: options.TextEncoder = None,
    depth: options.Cut = None,
) -> None:
    """Print the ten images that best match a text, with their scores.

    DATASET is a folder as for `rerank rank`, whose test images are searched. The first search fits
    a model, which later ones reuse until the data changes.
    """
    methods = methods or [DEFAULT_RANKER]
    display.stage("Searching")
    dataset = rerank.read_dataset(folder, cache=True)
    settings: dict[str, Any] = {"encoder": encoder} if encoder else {}
    result = rerank.search(dataset, " ".join(text), methods, depth=depth or 10, **settings)
    display.notes(result.notes)
    [found] = result.to_dict().values()
    for name, score in found.items():
        display.echo(f"{name}\t{score:.4f}")
