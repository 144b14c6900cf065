"""UDLF's config.ini: its keys, their values when absent, and how its parameters map to ours."""

from collections.abc import Sequence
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


class Config:
    """The keys of a configuration. A value that makes no sense is refused, with its line."""

    def __init__(self, path: PathLike) -> None:
        self.path, self.values = label(path), dict(_GENERAL)
        self._lines: dict[str, int] = {}
        lines, numbers = read_lines(path)
        for line, number in zip(lines.to_pylist(), numbers.tolist(), strict=True):
            key, equals, value = line.partition("#")[0].partition("=")
            if equals:
                key = key.strip().upper()
                self.values[key], self._lines[key] = value.strip(), number
        if not self._lines:
            raise FileError(self.path, None, "it has no KEY = VALUE line, as a configuration has.")
        self.method = self.choice("UDL_METHOD", list(_PARAMETERS))
        for pair in _PARAMETERS[self.method].split():
            key, _, value = pair.partition("=")
            self.values.setdefault(self.parameter(key), value)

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
        return settings | {"side": settings.get("l"), "distances": True}

    def depth(self, l_mult: float) -> int:
        """How deep lists are read, scored and written."""
        size = self.number("SIZE_DATASET")
        if self.method in ("RLSIM", "CONTEXTRR"):
            return size
        return min(size, int(self.number(self.parameter("L")) * l_mult))
