"""Reading a report back without a browser, and images to put in one."""

import base64
import io
import json
import re
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from rerank import Ranking


class Report:
    def __init__(self, path="report.html"):
        self.text = Path(path).read_text("utf-8")
        self.data = self._json("data")
        self.names = self.data["names"]
        self.study = json.loads(re.search(r"data-study='(.*?)'", self.text)[1])
        self.queries = [self.names[number] for number in self.array("asking")]
        self.figures = re.findall(r'<span class="value[^>]*>(.*?)<', self.text)

    def _json(self, id):
        return json.loads(re.search(f'<script id="{id}"[^>]*>(.*?)</script>', self.text)[1])

    @property
    def pictures(self):
        return {
            self.names[int(number)]: Image.open(io.BytesIO(base64.b64decode(text)))
            for number, text in self._json("pictures").items()
        }

    def array(self, key, within=None):
        [(kind, text)] = (self.data[within] if within else self.data)[key].items()
        return np.frombuffer(
            zlib.decompress(base64.b64decode(text)), {"int": "<i4", "float": "<f8"}[kind]
        )

    def places(self, key, query):
        """For each input, a value for each result of one query."""
        shape = len(self.study["labels"]), len(self.queries), -1
        items, values = (
            self.array(name).reshape(shape)[:, self.queries.index(query)] for name in ("items", key)
        )
        return [row[listed >= 0].tolist() for row, listed in zip(values, items, strict=True)]

    def lists(self, query):
        return [[self.names[item] for item in row] for row in self.places("items", query)]


def spelled(lists):
    """A Ranking whose items are the letters of each query's word."""
    return Ranking.from_lists({query: list(word) for query, word in lists.items()})


def draw_images(folder, names, size=(40, 30)):
    """Noise, which compresses no better than a photograph does."""
    rng = np.random.default_rng(0)
    for name in names:
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(*size[::-1], 3), dtype=np.uint8)).save(path)
