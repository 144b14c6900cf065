"""The files that UDLF writes, under its names."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from rerank.evaluation.classes import Classes
from rerank.formats import write
from rerank.formats.overwrites import PICTURES, Input, check_overwrites
from rerank.formats.spelling import as_lines, join_rows
from rerank.formats.streams import writing
from rerank.kernels.blocks import stream_blocks
from rerank.kernels.types import Array
from rerank.ranking import Ranking
from rerank.ranking.names import STRING, to_arrow
from rerank.report import write_report
from rerank.report.paths import endings
from rerank.udlf.config import Config


def output_format(config: Config) -> tuple[str, str]:
    if config.choice("OUTPUT_FILE_FORMAT", ["RK", "MATRIX"]) == "MATRIX":
        return "MATRIX", config.choice("OUTPUT_MATRIX_TYPE", ["DIST", "SIM"])
    return "RK", config.choice("OUTPUT_RK_FORMAT", ["NUM", "STR", "HTML", "ALL"])


def _result_files(config: Config) -> dict[str, str]:
    """The path of each form of the result that the configuration asks for."""
    stem, kind = config["OUTPUT_FILE_PATH"], output_format(config)[1]
    if kind == "ALL":
        return {"NUM": f"{stem}_num.txt", "STR": f"{stem}_str.txt", "HTML": f"{stem}.html"}
    return {kind: f"{stem}.html" if kind == "HTML" else f"{stem}.txt"}


def _export_keys(config: Config) -> list[str]:
    return [config.parameter(f"{name}_PATH") for name in ("EMBEDDINGS", "CCS")]


def check(config: Config, *, exports: bool) -> None:
    """Refuse a configuration whose outputs would destroy its inputs, or each other."""
    results = _result_files(config).values() if config.switch("OUTPUT_FILE") else []
    keys = ["OUTPUT_LOG_FILE_PATH", *(_export_keys(config) if exports else [])]
    outputs = [("OUTPUT_FILE_PATH", path) for path in results] + [(k, config[k]) for k in keys]
    inputs = [Input("the configuration", config.path)]
    inputs += [Input("an input", path) for path in config.inputs]
    inputs += [
        Input(f"given as {key}", config.values[key], PICTURES)
        for key in ("INPUT_FILE_LIST", "INPUT_FILE_CLASSES", "INPUT_IMAGES_PATH")
    ]
    check_overwrites(outputs, inputs)


def write_results(config: Config, after: Ranking) -> None:
    for kind, path in _result_files(config).items():
        if kind in ("NUM", "STR"):
            write(after, path, "numeric" if kind == "NUM" else "named")
        elif kind in ("DIST", "SIM"):
            _write_table(path, (len(after), len(after)), partial(_ranks, after, kind=kind))


def write_page(
    config: Config,
    inputs: Sequence[Ranking],
    after: Ranking,
    classes: Classes | None,
    metrics: Sequence[str],
) -> None:
    """One report, where UDLF would write a page for every few queries."""
    if (path := _result_files(config).get("HTML")) is None:
        return
    shown = {}
    if config.switch("OUTPUT_HTML_RK_BEFORE_AFTER") and config.method != "NONE":
        shown = dict(zip(endings(config.inputs), inputs, strict=True))
    truth = classes if config.switch("OUTPUT_HTML_RK_COLORS") else None
    images = Path(config["INPUT_IMAGES_PATH"])
    notes = [] if images.is_dir() else [f"there is no folder {images}, so the page shows names."]
    notes += write_report(
        shown | {"input" if config.method == "NONE" else f"after {config.method}": after},
        path,
        truth,
        metrics if truth else None,
        images=images if images.is_dir() else None,
        top=config.number("OUTPUT_HTML_RK_SIZE") or after.depth,
        title=f"{config.method} on {', '.join(endings(config.inputs))}",
    )
    for note in notes:
        logging.getLogger("rerank").info(note)


def _ranks(ranking: Ranking, rows: slice, kind: str) -> Array:
    """UDLF's matrices hold ranks, and never a method's scores."""
    items = ranking.items[rows]
    matrix = np.full((len(items), len(ranking) + 1), ranking.depth)  # padding takes the last column
    np.put_along_axis(matrix, items, np.arange(ranking.depth), axis=1)
    return matrix[:, :-1] if kind == "DIST" else ranking.depth - matrix[:, :-1]


def write_exports(config: Config, ranking: Ranking) -> None:
    """RFE's embeddings and components."""
    embeddings, components = ranking.products["embeddings"], ranking.products["components"]
    path, components_path = (config[key] for key in _export_keys(config))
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
