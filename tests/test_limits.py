"""Jobs that cannot fit, files larger than memory, and writers that are stopped midway."""

import gzip
import io
import mmap
import os
import re
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from samples import child_environment, collection

import rerank
from rerank import Ranking, RerankError, limits
from rerank.formats import npy, streams, text

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and files")


def header(shape, dtype="<f8"):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": dtype, "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


@pytest.fixture
def small_machine(monkeypatch, files):
    """One with 30 MB of memory."""
    monkeypatch.setenv("RERANK_MEMORY", "0.03")


@pytest.fixture(scope="module")
def million():
    return Ranking(np.arange(10**6)[:, None])


def test_a_matrix_for_a_million_items_is_refused(files, million):
    with pytest.raises(RerankError, match=r"1,000,000 × 1,000,000 .* 4\.0 TB .* npz"):
        rerank.write(million, "out", "distance")
    with pytest.raises(RerankError, match=r"8\.0 TB of memory"):
        million.to_similarities()
    with pytest.raises(RerankError, match=r"24\.0 TB of memory.*`depth="):
        Ranking.from_distances(np.broadcast_to(0.0, (10**6, 10**6)))
    assert not list(Path().iterdir())


def test_a_huge_item_number_is_refused_only_where_it_takes_room(small_machine, files):
    files(a="5 2000000000\n7 5\n")
    ranking = rerank.read("a.txt")
    assert rerank.fuse([ranking, ranking]).items.tolist() == [[5, 2 * 10**9], [7, 5]]
    with pytest.raises(RerankError, match=r"up to 2,000,000,000 would need 128\.0 GB.*named"):
        rerank.write(ranking, "out", "distance")


@pytest.mark.parametrize("format", ["numeric", "trec", "json", "submission"])
def test_one_long_list_among_many_short_ones_is_refused(small_machine, files, format):
    rows = {f"{query}q": range(1 if query else 3000) for query in range(3000)}
    spelled = {
        "numeric": lambda q, row: " ".join(map(str, row)),
        "trec": lambda q, row: "\n".join(f"{q} Q0 {item} 1 1 t" for item in row),
        "json": lambda q, row: f'"{q}": {{' + ",".join(f'"{item}": 1' for item in row) + "},",
        "submission": lambda q, row: f"{q}," + " ".join(map(str, row)),
    }
    content = "\n".join(spelled[format](*pair) for pair in rows.items())
    files(a=f"{{{content[:-1]}}}" if format == "json" else content)
    with pytest.raises(RerankError, match=r"a\.txt: 3,000 lists of depth 3,000 would need"):
        rerank.read("a.txt", format=format)


@pytest.mark.parametrize("reader", [rerank.read, rerank.read_features])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_header_is_not_believed(files, reader, pack):
    files(a=pack(header((10**6, 10**6)) + bytes(64)))
    with pytest.raises(RerankError, match=r"a\.txt: .*1000000\).* (8\.0 TB|MB)"):
        reader("a.txt")


@pytest.mark.parametrize("reader", [rerank.read, rerank.GalleryIndex.load])
def test_an_archive_is_not_believed(files, monkeypatch, reader):
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.writestr("items.npy", header((10**6, 10**6), "<i4"))
    with pytest.raises(RerankError, match=r"claims the shape .* 4\.0 TB"):
        reader("a.npz")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10**6)
    np.savez_compressed("a.npz", items=np.zeros((1000, 1000), np.int32))
    with pytest.raises(RerankError, match=r"would unpack to 4\.0 MB.*without compression"):
        reader("a.npz")


@pytest.mark.parametrize(
    ("reader", "start"),
    [
        (rerank.read, b""),
        (rerank.read, b'{"q": '),
        (rerank.read, b"PK\x03\x04"),
        (rerank.read, b"PAR1\x15"),
        (rerank.read_classes, b""),
        (rerank.read_model, b""),
    ],
)
def test_gzip_that_unpacks_to_a_terabyte_is_refused_early(files, monkeypatch, reader, start):
    monkeypatch.setattr(streams, "_SAMPLE_BYTES", 1 << 20)
    files(a=gzip.compress(start + b" " * 2**22))
    os.truncate("a.txt", 10**9)  # what follows is never reached
    with pytest.raises(RerankError, match=r"a\.txt: .* would (unpack to|need) [\d.]+ [GT]B"):
        reader("a.txt")


def test_a_matrix_of_short_lists_may_unpack_to_any_size(files, monkeypatch):
    monkeypatch.setattr(streams, "_SAMPLE_BYTES", 1 << 17)
    monkeypatch.setattr(text, "BLOCK_BYTES", 1 << 14)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1)
    monkeypatch.setattr(limits, "UNPACKED_RATIO", 1)
    lists = Ranking((np.arange(300)[:, None] + [0, 5]) % 300)
    rerank.write(lists, "a.gz", "distance")
    assert rerank.read("a.gz", depth=2).to_lists() == lists.to_lists()


def test_a_line_without_end_is_refused(small_machine, files):
    files(a="1 " * 2_000_000)
    with pytest.raises(RerankError, match="line 1 alone would need"):
        rerank.read("a.txt")


@pytest.mark.parametrize("kind", ["text", "npy", "npy by column", "npy.gz"])
def test_a_matrix_that_does_not_fit_is_cut_as_it_streams(small_machine, monkeypatch, kind):
    matrix = np.random.default_rng(0).integers(1, 10, (1500, 1500)).astype(float)
    np.fill_diagonal(matrix, 0)
    if kind == "text":
        monkeypatch.setattr(text, "BLOCK_BYTES", 1 << 16)
        np.savetxt("a", matrix, "%d")
    else:
        monkeypatch.setattr(npy, "MAPPED_BYTES", 1)
        with gzip.open("a", "wb", 1) if kind == "npy.gz" else Path("a").open("wb") as file:
            np.save(file, np.asfortranarray(matrix) if "column" in kind else matrix)
    with pytest.raises(RerankError, match=r"would need \d\d\.\d MB of memory.*`depth="):
        rerank.read("a")
    tracemalloc.start()
    with rerank.threads(1):
        found = rerank.read("a", depth=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(found.items, np.argsort(matrix, kind="stable")[:, :5])
    assert found.collection
    assert peak < matrix.nbytes / 2


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


@linux
def test_large_arrays_stay_on_disk(files, monkeypatch):
    monkeypatch.setattr(npy, "MAPPED_BYTES", 1)
    saved = collection().reorder(-np.arange(collection().depth), as_scores=True)
    rerank.write(saved, "a.npz")
    found = rerank.read("a.npz")
    rerank.write(found.cut(2), "a.npz")
    assert found.to_dict() == saved.to_dict()
    assert np.array_equal(np.load("a.npz")["scores"], saved.scores[:, :2])
    np.save("a.npy", saved.scores)
    assert is_mapped(rerank.read_features("a.npy").vectors)

    rerank.write(Ranking(np.zeros((5000, 1), int), np.arange(5000.0)[:, None]), "a.npz")
    content = Path("a.npz").read_bytes()
    Path("b.npz").write_bytes(content.replace(np.float64(4999).tobytes(), bytes(8)))
    with pytest.raises(RerankError, match="CRC"):
        rerank.read("b.npz")


def test_too_many_pairs_for_the_memory_are_refused(small_machine):
    deep = Ranking(np.arange(2000)[None])
    with pytest.raises(RerankError, match=r"2,000 candidates .* 128\.0 MB .* Set candidates"):
        rerank.fuse([deep, deep], "copeland", candidates=2000)


def test_an_id_that_parquet_stores_once_is_held_once(files):
    from pyarrow.parquet import write_table

    long = pa.DictionaryArray.from_arrays(np.zeros(10**5, np.int32), ["x" * 10**5])
    table = pa.table({"qid": np.arange(10**5), "docno": long, "score": np.zeros(10**5)})
    write_table(table, "a.parquet", store_schema=False)  # 10 GB of ids, if they were spelled out
    assert rerank.read("a.parquet").n_items == 1
    assert len(rerank.read_qrels("a.parquet").item_names) == 1


@linux
def test_the_limit_follows_ulimit(files):
    files(a=header((40_000, 40_000), "<f4"))
    os.truncate("a.txt", 128 + 4 * 40_000**2)
    line = f"ulimit -v 4000000; {sys.executable} -m rerank convert a.txt --from distance -o out"
    done = subprocess.run(line, shell=True, capture_output=True, text=True, env=child_environment())
    assert done.returncode == 2
    assert "would need 38.4 GB of memory, and there is 4.1 GB" in done.stderr


# Each writer runs in a child of its own, in which no file can grow beyond 20 bytes. Passing that
# fails as on a full disk, or else kills the child with no chance to clean up.
STOPPED_WRITERS = """
import os, resource, signal, sys, typing
import numpy as np, pyarrow.parquet, rerank
from rerank.ranking.options import Format

names = [f"item{number}" for number in range(30)]
lists = rerank.Ranking((np.arange(30)[:, None] + range(5)) % 30, item_names=names)
writers = {to: lambda path, to=to: rerank.write(lists, path, to) for to in typing.get_args(Format)}
del writers["list"]
writers |= {
    "gzipped.gz": lambda path: rerank.write(lists, path),
    "lists": lambda path: rerank.write_lists(names, path),
    "classes": lambda path: rerank.write_classes(rerank.Classes(names, names), path),
    "qrels": lambda path: rerank.write_qrels(rerank.Answers(names, names), path),
    "answers": lambda path: rerank.write_answers(rerank.Answers(names, names), path),
    "model": lambda path: rerank.write_model(rerank.Fitted(["x"], [np.ones(9)], ["a"]), path),
    "index": rerank.GalleryIndex(lists, "none").save,
}
for name, write in writers.items():
    with open(name, "w") as old:
        old.write("precious")
    for path in (name, "new-" + name):
        if (child := os.fork()) == 0:
            signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[1]))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
            try:
                write(path)
            except rerank.RerankError as error:
                os._exit(2 if "cannot write it" in str(error) else 1)
            os._exit(0)
        print(name, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@linux
@pytest.mark.parametrize(("action", "status"), [("SIG_IGN", "2"), ("SIG_DFL", "-25")])
def test_a_full_disk_or_a_kill_leaves_only_the_old_file(files, action, status):
    command = [sys.executable, "-c", STOPPED_WRITERS, action]
    done = subprocess.run(
        command, capture_output=True, text=True, env=child_environment(), check=True
    )
    ends = [line.split() for line in done.stdout.splitlines()]
    assert len(ends) >= 34
    assert [end for end in ends if end[1] != status] == []
    left = {path.name: path.read_bytes() for path in Path().iterdir()}
    if action == "SIG_DFL":  # a killed process cannot clean up
        left = {name: text for name, text in left.items() if not re.fullmatch(r"\..*\.part", name)}
    assert left == {name: b"precious" for name, _ in ends}
