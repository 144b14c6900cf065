import click

import rerank
from rerank.cli import display, options
from rerank.ranking.depths import Depth
from rerank.retrieval import DEFAULT_RANKER


@options.command("search", 'rerank search contest/ "a dog catches a frisbee"')
@options.dataset_argument
@click.argument("text", nargs=-1, required=True)
@options.method_option(DEFAULT_RANKER, "A ranker", "add re-rankers")
@options.encoder_option
@options.depth_option("10")
@options.run_options
def command(
    folder: str, text: tuple[str, ...], methods: tuple[str, ...], encoder: str | None, depth: Depth
) -> None:
    """Print the images that best match a text, with their scores.

    DATASET is a folder as for `rerank rank`, whose test images are searched. The first search fits
    a model, which later ones reuse until the data changes.
    """
    methods = methods or (DEFAULT_RANKER,)
    display.stage("Searching")
    dataset, settings = rerank.read_dataset(folder, cache=True), options.encoder_settings(encoder)
    result = rerank.search(dataset, " ".join(text), methods, depth=depth or 10, **settings)
    display.notes(result.notes)
    [found] = result.to_dict().values()
    for name, score in found.items():
        display.echo(f"{name}\t{score:.4f}")
