"""One page that shows how rankings score, and what their lists look like."""

from collections.abc import Mapping, Sequence
from typing import Any

from rerank.errors import RerankError
from rerank.evaluation.judge import Rules, Truth
from rerank.evaluation.significance import Test
from rerank.formats.overwrites import NOT_A_PAGE, Input, check_overwrites
from rerank.formats.streams import PathLike, writing
from rerank.ranking import Ranking

TOP = 20
MEGABYTES = 25


def write_report(
    rankings: Mapping[str, Ranking] | Ranking,
    path: PathLike,
    truth: Truth | None = None,
    metrics: str | Sequence[str] | None = None,
    *,
    images: PathLike | None = None,
    query_images: PathLike | None = None,
    descriptions: PathLike | Mapping[Any, str] | None = None,
    top: int = TOP,
    test: Test | None = "t",
    title: str | None = None,
    megabytes: float = MEGABYTES,
    **rules: Any,
) -> list[str]:
    """Write a self-contained HTML page. Returns its notes, which say what it leaves out.

    Args:
        rankings: The inputs by name. The first is the baseline for the others.
        path: The file to write.
        truth: Classes, Qrels or Answers. Without one, the page shows what moved.
        metrics: As for `evaluate` or, without a truth, for `correlate`.
        images: The folder of the items' images. No file outside it is read.
        query_images: The folder of the queries' images, where those are not items.
        descriptions: The queries' texts: `{query: text}`, a folder with a file for each query, or
            a file with a query, a tab and a text on each line.
        top: How many results of each list to show.
        test: As for `compare`, or None.
        title: The page's heading.
        megabytes: The size to stay under, by leaving out thumbnails and then queries.
        rules: `exclude_self`, `relevance_level` and the other keywords of `evaluate`.
    """
    # Jinja and Pillow would slow every command.
    from rerank.report import page
    from rerank.report.sources import Sources
    from rerank.report.study import Study

    named = {"results": rankings} if isinstance(rankings, Ranking) else rankings
    if not isinstance(named, Mapping) or not named:
        raise RerankError('give the rankings by name, as in {"before": a, "after": b}.')
    if metrics and truth is None and len(named) == 1:
        raise RerankError("scoring one input needs a truth. Use `read_classes` or `read_qrels`.")
    if top < 1:
        raise RerankError("top must be at least 1.")
    given = {"images": images, "query_images": query_images, "descriptions": descriptions}
    inputs = [Input("an input", r.origin.path) for r in named.values() if r.origin.path]
    inputs += [
        Input(f"given as {name}", source, NOT_A_PAGE)
        for name, source in given.items()
        if source is not None and not isinstance(source, Mapping)
    ]
    check_overwrites([("the page", path)], inputs)
    sources = Sources(images, query_images, descriptions)
    study = Study(named, truth, metrics, Rules(**rules), top)
    html, notes = page.render(study, sources, test, title, int(megabytes * 1e6))
    with writing(path) as stream:
        stream.write(html)
    return notes
