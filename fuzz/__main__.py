"""python -m fuzz TARGET FOLDER [--minutes 10]: fuzz one target with atheris.

FOLDER keeps the corpus between runs, and one input for each kind of failure.
"""

import argparse
import hashlib
import logging
import os
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import atheris

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("target", choices=["rankings", "truths", "folders", "binary", "arrays"])
parser.add_argument("folder", type=lambda path: Path(path).absolute())
parser.add_argument("--minutes", type=float, default=10, help="of processor time")
given = parser.parse_args()

# Kernels then raise for an index out of range. They are compiled apart from the usual ones.
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(given.folder / "compiled")}
os.environ |= {"RERANK_MEMORY": "1", "OPENBLAS_NUM_THREADS": "1"}

with atheris.instrument_imports(include=["rerank"]):  # the kernels load later, untouched
    import rerank
    import rerank.udlf

from fuzz import seeds, targets  # noqa: E402

runs, accepted, failures = 0, 0, set()


def attempt(data):
    global runs, accepted
    runs += 1
    try:
        targets.TARGETS[given.target](data)
        accepted += 1
    except rerank.RerankError:
        pass
    except Exception as error:
        keep(data, error)
    if time.process_time() > 60 * given.minutes:
        print(f"{given.target}: {runs} inputs, {accepted} accepted, {len(failures)} failures")
        sys.stdout.flush()
        shutil.rmtree(scratch)
        os._exit(bool(failures))  # libFuzzer counts only wall time, and takes an exit for a crash


def keep(data, error):
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    kind = hashlib.sha256(repr((type(error), frames[-3:])).encode()).hexdigest()[:8]
    if kind not in failures:
        failures.add(kind)
        path = given.folder / f"failure-{given.target}-{kind}"
        path.write_bytes(data)
        path.with_suffix(".txt").write_text(traceback.format_exc(), errors="replace")


corpus, words = given.folder / given.target, given.folder / "words"
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(seeds.of(given.target)):
    (corpus / f"seed-{number}").write_bytes(seed)
words.write_text(
    "".join('"\\x' + word.encode().hex(" ").replace(" ", "\\x") + '"\n' for word in seeds.WORDS)
)

logging.disable()
warnings.simplefilter("error", RuntimeWarning)
os.chdir(scratch := tempfile.mkdtemp())
flags = ["-max_len=1024", "-timeout=600", f"-dict={words}", f"-artifact_prefix={given.folder}/"]
atheris.Setup([sys.argv[0], str(corpus), *flags], attempt)
with rerank.threads(1):
    atheris.Fuzz()
