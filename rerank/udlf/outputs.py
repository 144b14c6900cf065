"""The files that UDLF writes, under its names."""

from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path

import numpy as np

from rerank.formats import write
from rerank.formats.streams import writing
from rerank.formats.text import as_lines, join_rows
from rerank.kernels.blocks import stream_blocks
from rerank.kernels.types import PADDING, Array
from rerank.names import STRING, to_arrow
from rerank.ranking import Ranking
from rerank.udlf.config import Config

_STYLE = """
body { font-family: sans-serif } section { border-top: 1px solid #999 }
div { display: flex; gap: 4px; overflow-x: auto; margin: 4px 0 }
img { width: 80px; height: 80px; flex: none; object-fit: contain; font-size: 11px;
      overflow-wrap: anywhere; border: 4px solid transparent }
.query { border-color: #0a0 } .miss { border: 4px dashed #e00 }
"""


def output_format(config: Config) -> tuple[str, str]:
    if config.choice("OUTPUT_FILE_FORMAT", ["RK", "MATRIX"]) == "MATRIX":
        return "MATRIX", config.choice("OUTPUT_MATRIX_TYPE", ["DIST", "SIM"])
    return "RK", config.choice("OUTPUT_RK_FORMAT", ["NUM", "STR", "HTML", "ALL"])


def write_results(
    config: Config, before: Ranking | None, after: Ranking, classes: Array | None
) -> None:
    stem, kind = config["OUTPUT_FILE_PATH"], output_format(config)[1]
    if kind in ("NUM", "ALL"):
        write(after, stem + ("_num.txt" if kind == "ALL" else ".txt"), "numeric")
    if kind in ("STR", "ALL"):
        write(after, stem + ("_str.txt" if kind == "ALL" else ".txt"), "named")
    if kind in ("HTML", "ALL"):
        _write_pages(config, before, after, classes)
    if kind in ("DIST", "SIM"):
        _write_table(
            stem + ".txt", (len(after), len(after)), lambda rows: _ranks(after, rows, kind)
        )


def _ranks(ranking: Ranking, rows: slice, kind: str) -> Array:
    """UDLF's matrices hold ranks, and never a method's scores."""
    items = ranking.items[rows]
    matrix = np.full((len(items), len(ranking) + 1), ranking.depth)
    np.put_along_axis(
        matrix, items, np.arange(ranking.depth), axis=1
    )  # padding takes the spare column
    return matrix[:, :-1] if kind == "DIST" else ranking.depth - matrix[:, :-1]


def write_exports(config: Config, ranking: Ranking) -> None:
    """RFE's embeddings and components."""
    embeddings, components = ranking.products["embeddings"], ranking.products["components"]
    path, components_path = (
        config[config.parameter(f"{key}_PATH")] for key in ("EMBEDDINGS", "CCS")
    )
    _write_table(path, embeddings.shape, lambda rows: embeddings[rows].toarray().astype(np.float32))
    _write_table(components_path, (len(components), 1), lambda rows: components[rows, None])


def _write_table(path: str, shape: tuple[int, int], rows_at: Callable[[slice], Array]) -> None:
    def lines(block: slice) -> Array:
        rows = rows_at(block)
        return as_lines(
            join_rows(to_arrow(rows.reshape(-1)).cast(STRING), np.full(len(rows), shape[1]))
        )

    with writing(path) as stream:
        stream.writelines(chunk.data for chunk in stream_blocks(lines, shape))


def _write_pages(
    config: Config, before: Ranking | None, after: Ranking, classes: Array | None
) -> None:
    assert after.item_names is not None
    names = after.item_names.to_pylist()
    sources = [Path(config["INPUT_IMAGES_PATH"], name).absolute().as_uri() for name in names]
    size = config.number("OUTPUT_HTML_RK_SIZE") or after.depth
    shown = [before, after] if before and config.switch("OUTPUT_HTML_RK_BEFORE_AFTER") else [after]
    labels = classes if config.switch("OUTPUT_HTML_RK_COLORS") else None

    def picture(query: int, item: int) -> str:
        mark = (
            ""
            if labels is None
            else "query"
            if item == query
            else "miss" * int(labels[item] != labels[query])
        )
        name = escape(names[item])
        return f'<img class="{mark}" src="{escape(sources[item])}" alt="{name}" title="{name}">'

    def section(query: int) -> Iterable[str]:
        yield f"<section><h2>{query + 1}. {escape(names[query])}</h2>"
        for ranking in shown:
            items = [item for item in ranking.items[query, :size].tolist() if item != PADDING]
            yield (
                "After" if ranking is shown[-1] and len(shown) > 1 else "Before" * (len(shown) > 1)
            )
            yield f"<div>{''.join(picture(query, item) for item in items)}</div>"
        yield "</section>"

    per_page = config.number("OUTPUT_HTML_RK_PER_FILE") or len(after)
    pages = range(0, len(after), per_page)
    for number, first in enumerate(pages, 1):
        title = f"Ranked lists, page {number} of {len(pages)}"
        body = [
            line for q in range(first, min(first + per_page, len(after))) for line in section(q)
        ]
        head = f'<!doctype html><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
        with writing(
            f"{config['OUTPUT_FILE_PATH']}{number:0{len(str(len(pages)))}}.html"
        ) as stream:
            stream.write("\n".join([head, f"<h1>{title}</h1>", *body, ""]).encode())
