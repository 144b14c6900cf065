"""The log of a run, laid out as UDLF's is, so that scripts that read one can read the other."""

import math
from collections.abc import Iterator, Mapping
from datetime import datetime

from rerank.udlf.config import Config
from rerank.udlf.outputs import output_format

Figures = Mapping[str, float]

_RULE = " " + "-" * 38
_FORMATS = {"named": "RK STR", "distance": "MATRIX DIST", "similarity": "MATRIX SIM"}


def _section(title: str, lines: list[str]) -> list[str]:
    return ["", "", f" - {title} -", _RULE, *lines, _RULE]


def _general(config: Config, format: str) -> Iterator[tuple[str, str]]:
    yield "Task:", "FUSION" if config.fuses else "UDL"
    yield "Method:", config.method
    yield "Dataset Size:", config["SIZE_DATASET"]
    yield "Image List File:", config["INPUT_FILE_LIST"]
    if config.switch("EFFECTIVENESS_EVAL"):
        yield "Image Class File:", config["INPUT_FILE_CLASSES"]
    if config.fuses:
        yield "Input Files:", ""
        yield from (("", f"({number}) {path}") for number, path in enumerate(config.inputs, 1))
    else:
        yield "Input File:", config["INPUT_FILE"]
    told = config.values.get("INPUT_FILE_FORMAT", "AUTO").upper() == "AUTO"
    yield "Input Format:", _FORMATS.get(format, "RK NUM") + "  (automatically detected)" * told
    if config.switch("OUTPUT_FILE"):
        yield "Output File:", config["OUTPUT_FILE_PATH"]
        yield "Output Format:", " ".join(output_format(config))


def _figures(figures: Figures, unit: str = "") -> list[str]:
    gaps = {name: "\t" if name.startswith("Recall") else "\t\t" for name in figures}
    return [f"\t {name}{gaps[name]}{value:.4f}{unit}" for name, value in figures.items()]


def _effectiveness(before: Figures, after: Figures) -> list[str]:
    if not before:
        return _figures(after)
    gains = {
        name: 100 * (after[name] / old - 1) if old else math.nan for name, old in before.items()
    }
    return [
        " Before: ",
        *_figures(before),
        " After: ",
        *_figures(after),
        " Relative Gains: ",
        *_figures(gains, "%"),
    ]


def render(config: Config, format: str, seconds: float, before: Figures, after: Figures) -> str:
    general = [f" {key:<18}{value}".rstrip() for key, value in _general(config, format)]
    parameters = sorted(key for key in config.values if key.startswith(config.parameter("")))
    results = []
    if config.switch("EFFICIENCY_EVAL"):
        results += [
            " * Efficiency:",
            f"\t Total Time of the Algorithm Execution: {seconds:.4f} s",
            "",
        ]
    if after:
        results += [" * Effectiveness:", *_effectiveness(before, after)]
    now = datetime.now()
    return "\n".join(
        [
            " # RERANK, FROM A UDLF CONFIGURATION #",
            *_section("GENERAL INFORMATION", general),
            *_section(
                "METHOD PARAMETERS", [f" {key} = {config.values[key]}" for key in parameters]
            ),
            *(_section("EVALUATION RESULTS", results) if results else []),
            "",
            f" Log generated at {now.year}/{now.month}/{now.day} {now:%H:%M:%S}",
            "",
        ]
    )
