import numpy as np

from rerank.cli import display, options
from rerank.cli.command import command, new_app
from rerank.cli.options import Inputs
from rerank.cluster.local import Local
from rerank.ranking.depths import MATRIX_DEPTH
from rerank.ranking.paged import Paged

_LISTS, _ITEMS = 5, 6

app = new_app()


@command(app, "inspect", "rerank inspect results.csv")
def run(paths: options.Paths, inputs: Inputs) -> None:
    """Show what a file is taken for, and why.

    It prints the file's format, its sizes and its first lists. Each fact is either stated, by the
    file or by an option, or inferred from the content.
    """
    found = inputs.open(paths, MATRIX_DEPTH, Local())
    display.notes([])
    display.echo("\n\n".join(map(_description, found)))


def _description(lists: Paged) -> str:
    outline = lists.outline
    lengths = np.concatenate(list(lists.map(lambda piece: piece.lengths)))
    depth = " to ".join(f"{length:,}" for length in sorted({lengths.min(), lengths.max()}))
    size = f"{len(lists):,} list{'s' * (len(lists) != 1)} of {depth}"
    if outline.origin.is_matrix:
        size = f"{len(lists):,} rows"
    lines = [
        f"{lists.name}: {outline.origin.format or 'parts'}, {size}, over {outline.n_items:,} items"
    ]
    for fact in outline.origin.facts:
        known = "stated" if fact.stated else "inferred"
        lines.append(f"  {fact.topic:<12}{known:<10}{display.as_options(fact.text)}")

    top = lists.cut(_ITEMS + 1).rows(slice(0, min(_LISTS, len(lists))))
    sign = -1 if outline.score_kind == "distance" else 1
    lines.append("")
    for query, hits in top.to_dict().items():
        shown = [
            item if top.scores is None else f"{item} ({sign * score + 0:.4g})"
            for item, score in hits.items()
        ]
        lines.append(f"  {query}: {'  '.join(shown[:_ITEMS])}{'  …' * (len(shown) > _ITEMS)}")
    return "\n".join(lines + ["  …"] * (len(lists) > _LISTS))
