"""UDLF's config.ini: its keys, their values when absent, and how its parameters map to ours."""

import logging
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from rerank.errors import FileError, suggest
from rerank.formats.lists import read_lines
from rerank.formats.streams import PathLike, label

_GENERAL = {
    "INPUT_FILE": "input.txt",
    "INPUT_FILE_LIST": "list.txt",
    "INPUT_FILE_CLASSES": "classes.txt",
    "INPUT_IMAGES_PATH": "images/",
    "NUM_INPUT_FUSION_FILES": "0",
    "OUTPUT_FILE_PATH": "output",
    "OUTPUT_LOG_FILE_PATH": "log.txt",
    "OUTPUT_HTML_RK_SIZE": "20",
    "EFFECTIVENESS_PRECISIONS_TO_COMPUTE": "4,5,10,15,20,30,50,100",
    "EFFECTIVENESS_RECALLS_TO_COMPUTE": "4,5,10,20,40",
}
_PARAMETERS = {
    "NONE": "L=400",
    "BFSTREE": "L=1400 K=20 CORRELATION_METRIC=RBO",
    "CONTEXTRR": "L=25 K=7 T=5 NBYK=1 OPTIMIZATIONS=FALSE",
    "CORGRAPH": "L=200 K=5 THRESHOLD_START=0.35 THRESHOLD_END=1 THRESHOLD_INC=0.005 "
    "CORRELATION=PEARSON",
    "CPRR": "L=400 K=20 T=2",
    "LHRR": "L=1400 K=18 T=2",
    "RDPAC": "L=400 L_MULT=2 P=0.75 PL=0.97 K_START=1 K_END=15 K_INC=1",
    "RECKNNGRAPH": "L=200 K=15 EPSILON=0.0125",
    "RFE": "L=1400 K=20 T=2 PA=0.1 TH_CC=0 PERFORM_CCS=TRUE RERANK_BY_EMB=FALSE "
    "EXPORT_EMBEDDINGS=FALSE",
    "RKGRAPH": "L=100 K=20 T=1 P=0.95",
    "RLRECOM": "L=400 K=8 LAMBDA=2 EPSILON=0.0125",
    "RLSIM": "TOPK=15 CK=700 T=3 METRIC=INTERSECTION",
}
_OUR_NAMES = {"K_END": "k", "TOPK": "k", "METRIC": "measure", "EXPORT_EMBEDDINGS": "export"}
_OTHER_KEYS = """
    UDL_TASK UDL_METHOD SIZE_DATASET INPUT_FILE_FORMAT INPUT_MATRIX_TYPE INPUT_RK_FORMAT
    INPUT_FILES_FUSION_1 MATRIX_TO_RK_SORTING OUTPUT_FILE OUTPUT_FILE_FORMAT OUTPUT_MATRIX_TYPE
    OUTPUT_RK_FORMAT OUTPUT_HTML_RK_PER_FILE OUTPUT_HTML_RK_COLORS OUTPUT_HTML_RK_BEFORE_AFTER
    EFFICIENCY_EVAL EFFECTIVENESS_EVAL EFFECTIVENESS_COMPUTE_PRECISIONS EFFECTIVENESS_COMPUTE_MAP
    EFFECTIVENESS_COMPUTE_RECALL PARAM_RFE_EMBEDDINGS_PATH PARAM_RFE_CCS_PATH
"""
_KEYS = {*_GENERAL, *_OTHER_KEYS.split()} | {
    f"PARAM_{method}_{pair.partition('=')[0]}"
    for method, pairs in _PARAMETERS.items()
    for pair in pairs.split()
}


def _is_key(word: str) -> bool:
    return word in _KEYS or bool(re.fullmatch(r"INPUT_FILES_FUSION_[1-9]\d*", word))


class Config:
    """The keys of a configuration. A value that makes no sense is refused, with its line."""

    def __init__(self, path: PathLike) -> None:
        self.path, self.values = label(path), dict(_GENERAL)
        self._lines: dict[str, int] = {}
        lines, numbers = read_lines(path)
        strays: dict[int, str] = {}
        for line, number in zip(lines.to_pylist(), numbers.tolist(), strict=True):
            text = line.partition("#")[0].strip()
            key, equals, value = text.partition("=")
            if equals and _is_key(key := key.strip().upper()):
                self._set(key, value.strip(), number)
            elif text:
                strays[number] = text
        if not self._lines:
            raise FileError(self.path, None, "it has no KEY = VALUE line, as a configuration has.")
        self.method = self.choice("UDL_METHOD", list(_PARAMETERS))
        for number, text in strays.items():
            self._report_stray(number, text)
        for pair in _PARAMETERS[self.method].split():
            key, _, value = pair.partition("=")
            self.values.setdefault(self.parameter(key), value)

    def _set(self, key: str, value: str, line: int) -> None:
        if key in self._lines and value != self.values[key]:
            earlier = f"{self.values[key]!r} on line {self._lines[key]}"
            self._warn(line, f"{key} is {earlier} and {value!r} here. The last one counts.")
        self.values[key], self._lines[key] = value, line

    def _report_stray(self, line: int, text: str) -> None:
        """Refuse a line that was meant to set something for this run, and warn of any other."""
        typed, equals, _ = text.partition("=")
        typed = typed.strip() if equals else re.split(r"[\s:]", text)[0]
        used = [k for k in _KEYS if not k.startswith("PARAM_") or k.startswith(self.parameter(""))]
        meant = get_close_matches(typed.upper(), used, n=1, cutoff=0.8)
        cause = f"there is no key {typed!r}." if equals else f"{text!r} is not KEY = VALUE."
        of_another_method = typed.upper().startswith(
            tuple(f"PARAM_{method}_" for method in _PARAMETERS if method != self.method)
        )
        if meant and not of_another_method:
            cure = f"Did you mean {meant[0]}?" if equals else f"Write {meant[0]} = VALUE."
            raise FileError(self.path, line, f"{cause} {cure}")
        nearest = get_close_matches(typed.upper(), _KEYS, n=1)
        hint = f" The nearest key is {nearest[0]}." if nearest else ""
        self._warn(line, f"{cause} The line has no effect.{hint}")

    def _warn(self, line: int, cause: str) -> None:
        logging.getLogger("rerank").warning("%s", FileError(self.path, line, cause))

    def parameter(self, name: str) -> str:
        return f"PARAM_{self.method}_{name}"

    def error(self, key: str, cause: str) -> FileError:
        return FileError(self.path, self._lines.get(key), f"{key} {cause}")

    def __getitem__(self, key: str) -> str:
        if not self.values.get(key):
            raise self.error(key, "is missing. Give it a value.")
        return self.values[key]

    def choice(self, key: str, choices: Sequence[str]) -> str:
        """One of the choices, of which the first is the default."""
        value = self.values.get(key, choices[0]).upper()
        if value not in choices:
            raise self.error(key, f"cannot be {value!r}. {suggest(value, choices)}")
        return value

    def switch(self, key: str) -> bool:
        return self.choice(key, ["TRUE", "1", "FALSE", "0"]) in ("TRUE", "1")

    def numbers(self, key: str) -> list[int]:
        parts = [part.strip().removeprefix("+") for part in self[key].split(",")]
        if not all(part.isdecimal() for part in parts):
            raise self.error(key, f"takes whole numbers, not {self[key]!r}.")
        return sorted({int(part) for part in parts})

    def number(self, key: str) -> int:
        return self.numbers(key)[0]

    @property
    def fuses(self) -> bool:
        return self.choice("UDL_TASK", ["UDL", "FUSION"]) == "FUSION"

    @property
    def inputs(self) -> list[str]:
        if not self.fuses:
            return [self["INPUT_FILE"]]
        if (count := self.number("NUM_INPUT_FUSION_FILES")) == 0:
            raise self.error("NUM_INPUT_FUSION_FILES", "must be at least 1 for a fusion.")
        return [
            self.values.get(f"INPUT_FILES_FUSION_{i}", f"input{i}.txt") for i in range(1, count + 1)
        ]

    @property
    def our_method(self) -> str:
        return self.method.lower().replace("recknngraph", "reciprocal-graph")

    def our_settings(self) -> dict[str, Any]:
        """The method's parameters under our names, some of which it may not take."""
        names = [pair.partition("=")[0] for pair in _PARAMETERS[self.method].split()]
        settings: dict[str, Any] = {
            _OUR_NAMES.get(name, name.lower()): self[self.parameter(name)].lower() for name in names
        }
        if self.method == "RDPAC":  # the range of k only sets the number of steps
            start, end, step = (
                self.number(self.parameter(f"K_{p}")) for p in ("START", "END", "INC")
            )
            settings["t"] = (end - start) // max(1, step) + 1
        return settings | {"side": settings.get("l"), "distances": True, "union": False}

    def depth(self, l_mult: float) -> int:
        """How deep lists are read, scored and written."""
        size = self.number("SIZE_DATASET")
        if self.method in ("RLSIM", "CONTEXTRR"):
            return size
        return min(size, int(self.number(self.parameter("L")) * l_mult))
