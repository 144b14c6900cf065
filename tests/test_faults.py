"""Interrupts, and several users of the library at once."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from samples import child_environment, collection

import rerank

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and fork")

STUCK = """
import hashlib, sys, threading, time
import rerank
from rerank.toolbox import map_blocks

def wait(block):
    print("working", file=sys.stderr, flush=True)
    time.sleep(600)

@rerank.reranker
def stuck(ranking):
    "Never ends."
    map_blocks(wait, (4, 1), cells=1)

@rerank.reranker
def deaf(ranking):
    "Stays in one call of a library."
    threading.Timer(0.5, wait, [None]).start()
    hashlib.pbkdf2_hmac("sha512", b"a", b"b", 2**31 - 1)
"""


def start(line, **variables):
    command = [sys.executable, "-m", "rerank", *line.split()]
    environment = child_environment() | variables

    def heed_ctrl_c():  # a shell's background jobs inherit that it is ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return subprocess.Popen(
        command, env=environment, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    )


@pytest.mark.parametrize(("method", "status"), [("stuck", -signal.SIGINT), ("deaf", 130)])
def test_ctrl_c_waits_for_nothing_and_keeps_the_old_file(six, method, status):
    Path("stuck.py").write_text(STUCK)
    Path("out.txt").write_text("precious")
    process = start(f"refine named.txt -m {method} --plugins stuck.py --threads 2 -o out.txt")
    try:
        assert "working" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == status
    assert Path("out.txt").read_text() == "precious"


def test_two_processes_start_on_a_cold_cache(files, tmp_path):
    rerank.write(ranking := collection(depth=20), "a.npz")
    cold = {"NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    both = [start(f"refine a.npz -m reciprocal -o {name}.npz", **cold) for name in "bc"]
    assert all("Traceback" not in process.communicate()[1] for process in both)
    assert start("refine a.npz -m reciprocal -o d.npz", **cold).communicate()[1] == ""
    for name in "bcd":
        found = rerank.read(f"{name}.npz").items
        assert np.array_equal(found, rerank.refine(ranking, "reciprocal").items)


def work(seed):
    a, b = (collection(seed + view, depth=60, classes=30, size=50) for view in (0, 1))
    with rerank.threads(2):
        return rerank.refine(rerank.fuse([a, b]), ["cprr", "diffusion", "auto"]).items.tobytes()


def test_threads_and_forks_get_the_same_results():
    expected = list(map(work, range(3)))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, range(3))) == expected
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(work, range(3)).get(timeout=120) == expected
