"""Two workers on loopback give what one machine gives, to the last bit."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

import rerank
from rerank import Ranking, RerankError
from rerank.cluster import jobs
from rerank.frame.pipeline import plan

distributed = pytest.importorskip("distributed")

INK, EDGES, CLASSES = (ROOT / "examples" / f"{name}.txt" for name in ("ink", "edges", "classes"))
rng = np.random.default_rng(0)


@pytest.fixture(scope="module")
def local_cluster(tmp_path_factory):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health page, on a free port
        local_directory=tmp_path_factory.mktemp("dask"),
        silence_logs=50,
    ) as started:
        yield started


@pytest.fixture
def address(local_cluster, files):
    return local_cluster.scheduler_address


def assert_same(found, expected):
    assert type(found) is Ranking
    assert np.array_equal(found.items, expected.items)
    assert (found.scores is None) == (expected.scores is None)
    if expected.scores is not None:
        assert np.array_equal(found.scores, expected.scores)
        assert found.score_kind == expected.score_kind
    for key in ("item_names", "query_names", "n_items", "collection", "numbered"):
        assert getattr(found, key) == getattr(expected, key), key


def runs(count=3, queries=40):
    """Ragged, with ties, each with its own queries in its own order."""

    def results():
        documents = rng.choice(60, rng.integers(1, 25), replace=False)
        return {f"d{number}": round(rng.normal(), 1) for number in documents}

    return [
        Ranking.from_dict({f"q{q}": results() for q in rng.permutation(queries)[: queries - 6]})
        for _ in range(count)
    ]


def qrels(queries=44):
    return rerank.Qrels.from_dict(
        {
            f"q{q}": {f"d{d}": rng.integers(4) for d in rng.choice(60, rng.integers(3, 50), False)}
            for q in rng.permutation(queries)
        }
    )


def collections(kind):
    a, b = (rerank.knn(rng.normal(size=(70, 3)), depth=depth) for depth in (16, 12))
    if kind == "without their queries":
        return [a.without_query(), b.without_query()]
    if kind == "one without its queries":
        return [a.without_query(), b]
    if kind == "whole blocks without their queries, or empty":
        items, scores = a.items[:, :-1].copy(), a.scores[:, :-1].copy()
        items[:32], scores[:32] = a.items[:32, 1:], a.scores[:32, 1:]
        items[48:64], scores[48:64] = -1, -np.inf
        odd = a.replace(items=items, scores=scores)
        return [odd, odd.cut(7)]
    return [a, b]


INPUTS = {"runs": runs()} | {
    kind: collections(kind)
    for kind in (
        "collections",
        "without their queries",
        "one without its queries",
        "whole blocks without their queries, or empty",
    )
}
PER_QUERY = [m for m in rerank.methods("fuser") if m.per_query and m.built_in]


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("method", PER_QUERY, ids=lambda method: method.name)
def test_every_fuser_that_says_so_treats_blocks_as_the_whole(method, kind):
    inputs, settings = INPUTS[kind], {}
    if method.fit is not None:
        truth = qrels() if kind == "runs" else rerank.Classes.from_labels(np.arange(70) % 5)
        settings["model"] = rerank.fit(inputs, truth, method.name)
    expected = rerank.fuse(inputs, method.name, depth="all", **settings)
    chain = jobs.Chain(inputs, plan(method.name, "fuser", **settings), "all")
    blocks = chain.blocks()
    assert len(blocks) > 4
    for block in blocks:
        piece = chain.rows(block)
        assert np.array_equal(piece.lengths, expected.lengths[block])
        assert np.array_equal(piece.items, expected.items[block, : piece.depth])
        if piece.lengths.any():
            assert np.array_equal(piece.scores, expected.scores[block, : piece.depth])


@pytest.mark.parametrize("kind", INPUTS)
def test_fuse_in_memory_and_in_parts(kind, address):
    expected = rerank.fuse(INPUTS[kind], "combsum", norm="z-score")
    paths = [f"{number}.parts" for number in range(len(INPUTS[kind]))]
    for ranking, path in zip(INPUTS[kind], paths, strict=True):
        rerank.write(ranking, path)
    with rerank.Cluster(address) as cluster:
        gathered = cluster.fuse(INPUTS[kind], "combsum", norm="z-score")
        written = cluster.fuse(paths, "combsum", norm="z-score", output="fused.parts")
    assert_same(gathered, expected)
    assert_same(rerank.read(written), expected)
    assert gathered.notes == written.notes == expected.notes != ()


@pytest.fixture
def cluster(address):
    with rerank.Cluster(address) as connection:
        yield connection


@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
@pytest.mark.parametrize("kind", ["floats", "ties", "queries"])
def test_knn(kind, distance, cluster):
    vectors = rng.normal(size=(1100, 37)).astype(np.float32)
    vectors = (vectors[:, :6] > 0).astype(np.float32) if kind == "ties" else vectors
    sets = [vectors[:500], vectors[500:]] if kind == "queries" else [vectors]
    expected = rerank.knn(*sets, distance=distance, depth=30)
    assert_same(cluster.knn(*sets, distance=distance, depth=30), expected)


def test_evaluate(cluster, monkeypatch):
    ranking = rerank.knn(rng.normal(size=(2500, 4)), depth=300)
    labels = rerank.Classes.from_labels(rng.integers(9, size=2500))
    cases = [
        (ranking, labels, {}),
        (ranking.without_query(), labels, {}),
        (ranking, labels, {"cameras": rerank.Classes.from_labels(rng.integers(3, size=2500))}),
        (INPUTS["runs"][0], qrels(), {"relevance_level": 2}),
    ]
    monkeypatch.setattr("rerank.ranking.paged.PART_CELLS", 1 << 16)  # several pieces
    for lists, truth, rules in cases:
        rerank.write(lists, "a.parts")
        expected = rerank.evaluate(lists, truth, "map,ndcg,recall@20", **rules)
        for source in (lists, "a.parts"):
            found = cluster.evaluate(source, truth, "map,ndcg,recall@20", **rules)
            assert dict(found) == dict(expected)
            assert found.by_query() == expected.by_query()
            assert (found.convention, found.notes) == (expected.convention, expected.notes)


@pytest.mark.parametrize("method", ["rrf:weights=1,2,1", "posfuse"])
def test_tune(method, cluster):
    arguments = INPUTS["runs"], qrels(), method
    found, expected = (at.tune(*arguments, folds=2) for at in (cluster, rerank))
    assert {**vars(found), "model": None} == {**vars(expected), "model": None}
    if method == "posfuse":
        assert list(map(list, found.model.values)) == list(map(list, expected.model.values))


def test_a_gallery_index(cluster):
    vectors = rng.normal(size=(300, 4))
    index = rerank.GalleryIndex.fit(rerank.knn(vectors[:200], depth=30), "cprr")
    lists = rerank.knn(vectors[:200], vectors[200:], depth=20)
    assert_same(cluster.refine(lists, gallery=index), index.query(lists))


def test_commands_print_and_write_the_same(address, cli):
    features = rerank.read_features(ROOT / "examples/ink.csv")
    gallery = rerank.Features(features.vectors[90:], features.names[90:])
    queries = rerank.Features(features.vectors[:90], features.names[:90])
    rerank.write(rerank.knn(gallery, depth=50), "gallery.parts")
    rerank.write(rerank.knn(gallery, queries, depth=50), "queries.parts")
    for line in (
        f"knn {ROOT / 'examples/ink.csv'} --depth 20",
        f"fuse {INK} {EDGES} -m borda --weights 2,1",
        "refine queries.parts --gallery gallery.parts -m cprr",
    ):
        line += f" --classes {CLASSES}"
        here = cli(f"{line} -o here.parts")
        assert cli(f"{line} -o there.parts --cluster {address}").output == here.output
        assert_same(rerank.read("there.parts"), rerank.read("here.parts"))
        assert cli(f"{line} --cluster {address}").output == cli(line).output
        for name in ("here", "there"):
            Path(f"{name}.parts").rename(f"{line.split()[0]}-{name}.parts")
    for line in (
        f"eval knn-there.parts fuse-there.parts --classes {CLASSES} --depth 10",
        f"tune knn-there.parts {EDGES} -m rrf:weights=1,1 --folds 2 --classes {CLASSES}",
    ):
        assert cli(f"{line} --cluster {address}").output == cli(line).output


PLUGIN = '''
import os
import signal
from pathlib import Path

import rerank
from rerank.toolbox import combine


def _points(votes):
    return votes.sum(votes.by_rank(lambda i, rank: 1 / (rank + 3 + i)))


@rerank.fuser(per_query=True)
def NAME(rankings, *, mark: str = ""):
    """Kills the worker that first meets a certain query, if it is given a file to mark that in."""
    if mark and rankings[0].query_names[0].as_py() == "QUERY" and not Path(mark).exists():
        Path(mark).write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return combine(rankings, _points)
'''


def load_plugin(name, code=PLUGIN):
    Path(f"{name}.py").write_text(code.replace("NAME", name))
    rerank.load_plugins(f"{name}.py")


@pytest.mark.usefixtures("own_registry")
@pytest.mark.parametrize("output", ["fused.parts", None])
def test_a_worker_killed_midway_changes_nothing(output, address, local_cluster):
    inputs = [rerank.read(INK), rerank.read(EDGES)]
    name = f"deadly{len(output or '')}"
    load_plugin(name, PLUGIN.replace("QUERY", inputs[0].query_names[320].as_py()))
    with distributed.Client(local_cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        before = set(client.run(os.getpid).values())
        mark = Path("mark").absolute()
        found = rerank.Cluster(client).fuse([INK, EDGES], name, mark=str(mark), output=output)
        client.wait_for_workers(2)
        assert int(mark.read_text()) in before - set(client.run(os.getpid).values())
    assert_same(rerank.read(found) if output else found, rerank.fuse(inputs, name))
    assert not list(Path().rglob(".*"))


@pytest.mark.usefixtures("own_registry")
def test_a_failure_leaves_the_old_result(address):
    rerank.write(INPUTS["runs"][0], "out.parts")
    failing = """
import rerank
@rerank.fuser(per_query=True)
def NAME(rankings):
    if rankings[0].items[0, 0] > 400:
        import absent_from_workers
    return rankings[0]
"""
    load_plugin("needy", failing)
    with rerank.Cluster(address) as cluster, pytest.raises(RerankError, match="absent_from_work"):
        cluster.fuse([INK, EDGES], "needy", output="out.parts")
    assert_same(rerank.read("out.parts"), INPUTS["runs"][0])
    assert not list(Path().rglob(".*"))


@pytest.mark.usefixtures("own_registry")
def test_plugins_that_cannot_travel_or_split(address, cli):
    code = """
import threading
import rerank
lock = threading.Lock()
@rerank.fuser(per_query=True)
def locked(rankings):
    with lock:
        return rankings[0]
@rerank.fuser
def silent(rankings):
    return rankings[0]
@rerank.reranker(per_query=True)
def backwards(ranking):
    return ranking.reorder(range(ranking.depth))
@rerank.metric
def listed(judged):
    return judged.lengths
"""
    load_plugin("several", code)
    line = f"fuse {INK} {EDGES} --cluster {address} -m"
    assert "locked cannot be sent" in cli(line, "locked", status=2).output
    assert "does not declare per_query" in cli(line, "silent", status=2).output
    line = f"refine {INK} -m backwards --classes {CLASSES} --metrics listed,map"
    assert cli(f"{line} --cluster {address}").output == cli(line).output


@pytest.mark.usefixtures("own_registry")
@pytest.mark.parametrize("folder", ["project", "site-packages"])
def test_a_package_travels_unless_it_is_installed(folder, address, cli, monkeypatch):
    name = f"only_here{len(folder)}"
    Path(folder, name).mkdir(parents=True)
    Path(folder, name, "points.py").write_text(PLUGIN.replace("NAME", name))
    Path(folder, name, "__init__.py").write_text("from . import points")
    monkeypatch.syspath_prepend(folder)
    __import__(name)
    line = f"fuse {INK} {EDGES} -m {name}"
    if folder == "project":
        assert cli(f"{line} --cluster {address}").output == cli(line).output
    else:
        assert f"lacks the module '{name}'" in cli(f"{line} --cluster {address}", status=2).output


def test_another_version_on_a_worker_is_refused(local_cluster):
    def set_version(version):
        __import__("rerank").__version__ = version

    with distributed.Client(local_cluster, set_as_default=False) as client:
        client.run(set_version, "0.0")
        try:
            with pytest.raises(RerankError, match=r"the worker .* has rerank 0\.0\. Install"):
                rerank.Cluster(client).fuse(INPUTS["runs"])
        finally:
            client.run(set_version, rerank.__version__)


@pytest.mark.parametrize("who", ["scheduler", "worker"])
@pytest.mark.parametrize(("package", "name"), [("python", "Python"), ("distributed", "Dask")])
def test_no_code_goes_to_another_python_or_dask(local_cluster, monkeypatch, who, package, name):
    with distributed.Client(local_cluster, set_as_default=False) as client:
        reports = client.get_versions()
        report = reports["scheduler"] if who == "scheduler" else [*reports["workers"].values()][-1]
        report["packages"][package] = "2.7"
        monkeypatch.setattr(client, "get_versions", lambda: reports)
        for sender in ("run", "run_on_scheduler", "submit"):
            monkeypatch.setattr(client, sender, lambda *_, **__: pytest.fail("code was sent"))
        with pytest.raises(RerankError, match=f"the {who} .*has {name} 2.7, and here it is"):
            rerank.Cluster(client).fuse(INPUTS["runs"])


def test_the_client_reads_and_writes_no_part(address, cli, monkeypatch):
    rerank.write(rerank.read(INK), "a.parts")
    with monkeypatch.context() as here:
        for name in ("_load", "_save"):
            here.delattr(f"rerank.formats.parts.{name}")
        cli(f"fuse a.parts a.parts -o b.parts --classes {CLASSES} --cluster {address}")
    assert np.array_equal(rerank.read("b.parts").items, rerank.read(INK).items)


def test_faults_that_workers_find_read_as_they_do_here(address, cli, files):
    files(bad="a b\nb a a\n")
    assert "bad.txt, line 2" in cli(f"fuse bad.txt {INK} --cluster {address}", status=2).output
    assert "does not find it" in cli(f"fuse no.txt {INK} --cluster {address}", status=2).output


@pytest.fixture
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # reserved, and never listening
        yield f"tcp://127.0.0.1:{ours.getsockname()[1]}"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"fuse {INK} {EDGES} -m rrf -m diffusion", "diffusion does not distribute: a query's"),
        (f"fuse {INK} {EDGES} -m graph --classes {CLASSES}", "graph does not distribute"),
        (f"refine {INK} -m cprr", "cprr does not distribute"),
        ("refine a.npy --gallery b.npy --joint", "joint mode does not distribute"),
        ("knn a.npy --approximate", "approximate search does not distribute"),
        (f"eval {INK} {EDGES}", "only scoring against a truth"),
        (f"fuse - {INK}", "standard input"),
        (f"fuse {INK} {EDGES}", "no Dask scheduler answers at tcp://127.0.0.1"),
    ],
)
def test_refusals(line, message, closed_port, cli, monkeypatch):
    monkeypatch.setattr("rerank.cluster.workers.PATIENCE", 0.3)
    assert message in cli(line, "--cluster", closed_port, status=2).output


def test_the_missing_extra_is_named(closed_port, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "'.[cluster]'" in cli(f"fuse {INK} {EDGES} --cluster {closed_port}", status=2).output


def test_without_the_flag_there_is_no_dask_and_no_socket(tmp_path):
    lines = [
        f"knn {ROOT / 'examples/ink.csv'} --depth 9 -o a.parts",
        f"fuse a.parts {EDGES} -o b.parts",
        "refine a.parts --gallery b.parts -m cprr -o c.parts",
        f"eval c.parts --classes {CLASSES}",
        f"tune a.parts b.parts -m rrf:k=9 --folds 2 --classes {CLASSES}",
    ]
    script = f"""
import json, sys
used = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and used.append(event))
from rerank.cli import app
for line in {lines!r}:
    assert not app(line.split(), standalone_mode=False)
print(json.dumps(used + sorted({{"dask", "distributed", "faiss", "tornado"}} & set(sys.modules))))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert json.loads(done.stdout.splitlines()[-1]) == []
