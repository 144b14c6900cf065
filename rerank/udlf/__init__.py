"""Running a UDLF configuration."""

import time
from typing import Any

from rerank import registry
from rerank.errors import FileError, RerankError
from rerank.evaluation import evaluate
from rerank.evaluation.classes import Classes
from rerank.formats import read
from rerank.formats.lists import read_lists
from rerank.formats.streams import PathLike, writing
from rerank.formats.truth import read_classes
from rerank.frame.pipeline import fuse, refine
from rerank.ranking import Ranking
from rerank.ranking.options import Format
from rerank.udlf import log, outputs
from rerank.udlf.config import Config


def run(path: PathLike) -> str:
    """Do what UDLF does with this configuration: write its outputs and its log. Returns the log."""
    config = Config(path)
    settings = _settings(config)
    outputs.check(config, exports=bool(settings.get("export")))
    names, depth = read_lists(config["INPUT_FILE_LIST"]), config.depth(settings.get("l_mult", 1))
    if config.number("SIZE_DATASET") != len(names):
        raise config.error("SIZE_DATASET", f"must be {len(names)}, the length of the lists file.")
    inputs = [
        read(source, lists=names, format=_input_format(config), layout="collection", depth=depth)
        for source in config.inputs
    ]
    classes = (
        read_classes(config["INPUT_FILE_CLASSES"]) if config.switch("EFFECTIVENESS_EVAL") else None
    )
    original = None if config.fuses else inputs[0]
    before = _figures(config, original, classes)

    start = time.perf_counter()
    if config.fuses:
        result = fuse(inputs, config.our_method, depth=depth, **settings)
    elif config.method == "NONE":
        result = inputs[0]
    else:
        result = refine(inputs[0], config.our_method, depth=depth, **settings)
    seconds = time.perf_counter() - start

    text = log.render(
        config, inputs[0].origin.format or "", seconds, before, _figures(config, result, classes)
    )
    if config.switch("OUTPUT_FILE"):
        outputs.write_results(config, result)
        metrics = _metrics(config, result) if classes else {}
        map_first = sorted(metrics.values(), key=lambda metric: not metric.startswith("map"))
        outputs.write_page(config, inputs, result, classes, map_first)
    if settings.get("export"):
        outputs.write_exports(config, result)
    with writing(config["OUTPUT_LOG_FILE_PATH"]) as stream:
        stream.write(text.encode())
    return text


def _settings(config: Config) -> dict[str, Any]:
    if config.fuses and config.method in ("NONE", "BFSTREE", "RLRECOM"):
        raise config.error(
            "UDL_METHOD", f"{config.method} cannot fuse. Choose another, or the task UDL."
        )
    if config.method == "NONE":
        return {}
    kind: registry.Kind = "fuser" if config.fuses else "reranker"
    taken = registry.find(config.our_method, kind).parameters
    given = {name: value for name, value in config.our_settings().items() if name in taken}
    try:
        return registry.step(config.our_method, kind, **given).settings
    except RerankError as error:
        raise FileError(config.path, None, str(error)) from None


def _input_format(config: Config) -> Format | None:
    match config.choice("INPUT_FILE_FORMAT", ["AUTO", "MATRIX", "RK"]):
        case "MATRIX":
            return (
                "distance"
                if config.choice("INPUT_MATRIX_TYPE", ["DIST", "SIM"]) == "DIST"
                else "similarity"
            )
        case "RK":
            return (
                "numeric" if config.choice("INPUT_RK_FORMAT", ["NUM", "STR"]) == "NUM" else "named"
            )
    return None


def _figures(config: Config, ranking: Ranking | None, classes: Classes | None) -> log.Figures:
    if ranking is None or classes is None:
        return {}
    metrics = _metrics(config, ranking)
    found = evaluate(ranking, classes, list(metrics.values()))
    return {name: found[metric] for name, metric in metrics.items()}


def _metrics(config: Config, ranking: Ranking) -> dict[str, str]:
    """The measures that the configuration asks for: ours, by UDLF's names."""
    metrics: dict[str, str] = {}
    for switch, key, name in (("PRECISIONS", "PRECISIONS", "P"), ("RECALL", "RECALLS", "Recall")):
        if config.switch(f"EFFECTIVENESS_COMPUTE_{switch}"):
            metrics |= {
                f"{name}@{k}": f"{name}@{k}"
                for k in config.numbers(f"EFFECTIVENESS_{key}_TO_COMPUTE")
            }
    if config.switch("EFFECTIVENESS_COMPUTE_MAP"):
        metrics["MAP"] = f"map@{ranking.depth}"
    return metrics
