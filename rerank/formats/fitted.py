"""What `tune` found, as JSON."""

import json

import numpy as np

from rerank.data.training import Fitted
from rerank.errors import FileError
from rerank.formats.nested import Scanner
from rerank.formats.streams import PathLike, label, reading, writing

VERSION = 1


def write_model(model: Fitted, path: PathLike) -> None:
    inputs = [
        {"name": name, "values": row.tolist()}
        for name, row in zip(model.inputs, model.values, strict=True)
    ]
    with writing(path) as stream:
        stream.write(
            json.dumps(
                {"rerank_model_version": VERSION, "methods": list(model.chain), "inputs": inputs}
            ).encode()
            + b"\n"
        )


def read_model(path: PathLike) -> Fitted:
    with reading(path) as stream:
        scanner = Scanner(label(path), stream)
        saved = scanner.value()
        scanner.end()
    try:
        newer = saved["rerank_model_version"] > VERSION
        if not newer:
            values = [np.array(one["values"], np.float64).reshape(-1) for one in saved["inputs"]]
            chain = list(map(str, saved["methods"]))
            if chain and np.isfinite(np.concatenate(values)).all():
                return Fitted(chain, values, [one["name"] for one in saved["inputs"]])
    except (KeyError, TypeError, ValueError):
        newer = False
    cause = (
        "it has a newer format. Upgrade rerank."
        if newer
        else "it is not a model from `rerank tune`."
    )
    raise FileError(label(path), None, cause)
