"""Calls and commands that could lose data, crash, or quietly do something else."""

import json
import os
import pty
import subprocess
import sys
import tty
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

import rerank
from rerank import Ranking, RerankError
from rerank.cli.display import printable
from rerank.udlf.config import Config

CONFIG = """UDL_METHOD = CPRR
SIZE_DATASET = 6
INPUT_FILE = numeric.txt
INPUT_FILE_LIST = lists.txt
PARAM_CPRR_L = 4
"""
NASTY = "\x1b[2J\x07\x9b\u202e\x7f"


def python(*arguments, stdout=subprocess.PIPE, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, stdout=stdout, stderr=subprocess.PIPE
    )
    assert done.returncode == 0, done.stderr
    return done


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


# Outputs and inputs


@pytest.fixture
def desk(six):
    for name in ("images/a.png", "texts/a.txt", "plugins/p.py", "set/tags_test/0.txt", "far.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("# precious\n")
    Path("set/sample_submission.csv").write_text("a,b\n")
    Path("topics").write_text("a\tsome text\n")
    Path("images/b.png").symlink_to("../far.png")
    Path("soft.txt").symlink_to("lists.txt")
    Path("hard.txt").hardlink_to("lists.txt")
    Path("here").symlink_to(".")
    rerank.write(rerank.read("distance.txt"), "a.parts")


@pytest.mark.parametrize(
    "lines",
    [
        *(
            f"OUTPUT_FILE_PATH = {stem}\nOUTPUT_RK_FORMAT = NUM"
            for stem in ("lists", "numeric", "classes", "soft", "hard", "here/lists", "log")
        ),
        "OUTPUT_FILE_PATH = images/../lists\nOUTPUT_FILE_FORMAT = MATRIX",
        "OUTPUT_LOG_FILE_PATH = config.ini",
        "OUTPUT_LOG_FILE_PATH = images/a.png",
        "OUTPUT_LOG_FILE_PATH = here/output.html\nOUTPUT_RK_FORMAT = HTML",
        "OUTPUT_LOG_FILE_PATH = output_str.txt\nOUTPUT_RK_FORMAT = ALL",
        "UDL_TASK = FUSION\nNUM_INPUT_FUSION_FILES = 2\nINPUT_FILES_FUSION_1 = numeric.txt\n"
        "INPUT_FILES_FUSION_2 = named.txt\nOUTPUT_FILE_PATH = named",
        *(
            "UDL_METHOD = RFE\nPARAM_RFE_EXPORT_EMBEDDINGS = TRUE\n"
            f"PARAM_RFE_EMBEDDINGS_PATH = e.txt\nPARAM_RFE_CCS_PATH = {path}"
            for path in ("lists.txt", "./e.txt")
        ),
    ],
)
def test_udlf_destroys_nothing(desk, cli, lines):
    Path("config.ini").write_text(CONFIG + lines)
    before = contents()
    assert "another name" in cli("udlf", status=2).stderr
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"refine numeric.txt {flag} lists.txt -o {path}"
            for flag in ("--gallery", "--bank", "--features", "--model", "--cameras")
            for path in ("soft.txt", "here/lists.txt")
        ),
        "refine distance.txt -m nnn --bank a.parts -o a.parts",
        "refine distance.txt --gallery a.parts -o here/a.parts",
        "convert a.parts -o a.parts/part-000000.parquet",
        "convert a.parts -o a.parts/_rerank.json",
        "convert a.parts/part-000000.parquet -o a.parts",
        "convert numeric.txt --plugins plugins -o plugins/p.py",
        "convert numeric.txt --plugins plugins/p.py -o plugins/p.py",
        "knn images -o images/a.png",
        "report named.txt --images images -o images/a.png",
        "report named.txt --images images -o far.png",
        "report named.txt --descriptions texts -o texts/a.txt",
        "rank set -o set/tags_test/0.txt",
        "rank set -o set/sample_submission.csv",
        "rank set --write-lists set/tags_test/new.txt",
        "rank set -o new.csv --write-lists here/new.csv",
    ],
)
def test_a_command_destroys_nothing(desk, cli, line):
    before = contents()
    assert "another name" in cli(line, status=2).stderr
    assert contents() == before


def test_plugins_in_the_environment_are_inputs_too(desk, cli, monkeypatch):
    monkeypatch.setenv("RERANK_PLUGINS", "plugins")
    assert "RERANK_PLUGINS" in cli("convert numeric.txt -o plugins/p.py", status=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        "report named.txt --images . --descriptions . -o page.html",
        "convert numeric.txt --plugins plugins -o plugins/out.txt",
        "fuse a.parts a.parts -o a.parts",
        "convert numeric.txt -o numeric.txt",
    ],
)
def test_a_harmless_output_can_be_written_again(desk, cli, line):
    cli(line)
    cli(line)
    assert Path(line.split()[-1]).exists()


def test_python_destroys_nothing(desk):
    ranking, before = rerank.read("named.txt"), contents()
    for path in ("named.txt", "here/topics", "images/a.png"):
        with pytest.raises(RerankError, match="another name"):
            rerank.write_report(ranking, path, descriptions="topics", images="images")
    with pytest.raises(RerankError, match="another name"):
        rerank.GalleryIndex.fit(ranking, "cprr:k=2").save("named.txt")
    assert contents() == before


# UDLF's keys


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("PARAM_CPPR_K = 3", 2, "'PARAM_CPPR_K'. Did you mean PARAM_CPRR_K?"),
        ("output_file_pth = x", 2, "Did you mean OUTPUT_FILE_PATH?"),
        ("PARAM_CPRR_K 3", 2, "Write PARAM_CPRR_K = VALUE"),
        ("PARAM_CPRR_K: 3", 2, "Write PARAM_CPRR_K = VALUE"),
        ("PARAM_LHRR_KK = 3", 0, "The nearest key is PARAM_LHRR_K."),
        ("AUTHOR = me", 0, "there is no key 'AUTHOR'"),
        ("[general]", 0, "is not KEY = VALUE"),
        ("PARAM_CPRR_L = 5", 0, "'4' on line 5 and '5' here"),
    ],
)
def test_a_stray_line_is_named(six, cli, line, status, said):
    Path("config.ini").write_text(CONFIG + line)
    message = cli("udlf", status=status).stderr
    assert "config.ini, line 6" in message
    assert said in message


def test_udlfs_own_keys_pass_in_silence(data, caplog):
    Config(data / "as-saved/udlf_config.ini")
    if "UDLF" in os.environ:
        Config(Path(os.environ["UDLF"]).with_name("config.ini"))
    assert not caplog.records


def test_documented_modules_load_on_first_use():
    python(
        "-c",
        "import rerank, sys; assert not {'rerank.udlf', 'rerank.testing'} & set(sys.modules);"
        "rerank.udlf.run, rerank.testing.assert_sound, rerank.toolbox.pooled;"
        "assert not hasattr(rerank, 'other')",
    )


@pytest.mark.parametrize("method", ["rdpac", "rkgraph"])
def test_every_input_supplies_candidates_but_not_in_udlf(files, cli, method):
    rng = np.random.default_rng(0)
    labels = np.arange(200) // 10
    centres = rng.normal(size=(20, 8))[labels]
    pair = [rerank.knn(centres + s * rng.normal(size=(200, 8)), depth=40) for s in (0.3, 3)]
    fused = [rerank.fuse(inputs, method).items[:, :10] for inputs in (pair, pair[::-1])]
    one, other = ((labels[items] == labels[:, None]).mean() for items in fused)
    assert one == pytest.approx(other, abs=0.005)  # only ties go by the order

    for number, ranking in enumerate(pair, 1):
        rerank.write(ranking, f"input{number}.txt", "numeric")
    files(
        list="".join(f"i{i}\n" for i in range(200)),
        config=f"UDL_TASK = FUSION\nUDL_METHOD = {method}\nSIZE_DATASET = 200\n"
        f"NUM_INPUT_FUSION_FILES = 2\nEFFECTIVENESS_EVAL = FALSE\nPARAM_{method}_L = 40",
    )
    cli("udlf config.txt")
    assert np.array_equal(np.sort(rerank.read("output.txt").items), np.sort(pair[1].items))


# Consoles


@pytest.fixture
def nasty(files):
    run = f"q{NASTY}日 Q0 é{NASTY} 1 2 r\nq2 Q0 b 1 2 r\n"
    files(a=run, qrels=f"q{NASTY}日 0 é{NASTY} 1\nq2 0 c 1\n", **{f"b{NASTY}": run})


def test_printable_text_keeps_all_but_controls():
    assert printable("é日\t\n\\x") == "é日\t\n\\x"
    assert printable("\0\r\x1b\x85\u2066") == r"\u0000\r\u001b\u0085\u2066"


@pytest.mark.parametrize("style", ["table", "csv", "markdown", "latex", "json"])
@pytest.mark.parametrize("more", ["--per-query", "--test t"])
def test_no_table_holds_a_control_character(nasty, cli, style, more):
    shown = cli(f"eval a.txt b{NASTY}.txt --qrels qrels.txt --as {style} {more}").output
    assert "u001b" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e\x7f")


def test_no_message_or_log_holds_a_control_character(six, cli):
    Path("config.ini").write_text(f"{CONFIG}OUTPUT_FILE_PATH = out{NASTY}x")
    for result in (cli(f"convert {NASTY}", status=2), cli("udlf")):
        assert printable(NASTY) in result.output


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
def test_any_encoding_will_do(nasty, encoding):
    def shown(line):
        done = python("-m", "rerank", *line.split(), PYTHONIOENCODING=encoding)
        done.stderr.decode(encoding)
        return done.stdout.decode(encoding)

    score = f"eval a.txt b{NASTY}.txt --qrels qrels.txt"
    assert r"\u65e5" in shown(f"{score} --per-query")
    assert "tabular" in shown(f"{score} --as latex")
    assert f"q{NASTY}日" in json.loads(shown(f"{score} --per-query --json"))["a.txt"]
    assert "cprr" in shown("methods cprr")
    assert "cprr" in shown("refine -m cprr --help")


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_lists_are_escaped_only_on_a_terminal(nasty, output):
    command = "-m", "rerank", "convert", "a.txt", "-o", output
    piped = python(*command).stdout.decode()
    assert NASTY in piped
    screen, terminal = pty.openpty()
    tty.setraw(terminal)
    python(*command, stdout=terminal, PYTHONIOENCODING="utf-8")
    assert os.read(screen, 1000).decode() == printable(piped)
    os.close(screen)
    os.close(terminal)


# Banks, models and indexes


@pytest.mark.parametrize("shape", [(50, 40), (50, 60), (20, 49)])
def test_a_bank_over_other_items_is_refused(shape):
    rng = np.random.default_rng(0)
    lists, bank = (Ranking.from_similarities(rng.random(size)) for size in ((30, 50), shape))
    with pytest.raises(RerankError, match="the input has 50 items"):
        rerank.refine(lists, "nnn", bank=bank)


def test_a_bank_of_lists_may_miss_the_last_item():
    lists = Ranking.from_similarities(np.array([[0.9, 0.8, 0.1]]))
    bank = Ranking(np.array([[0, 1]]), np.array([[1.0, 0.0]]), collection=False)
    assert rerank.refine(lists, "nnn:k=1", bank=bank).items[0, 0] == 1


@pytest.mark.parametrize(
    ("command", "chain"),
    [
        ("fuse a.npz b.npz", "-m combsum"),
        ("fuse a.npz b.npz", "-m rrf -m cprr:t=1"),
        ("refine a.npz", "-m cprr:t=1"),
    ],
)
def test_a_saved_model_runs_what_was_tuned(files, cli, command, chain):
    rng = np.random.default_rng(0)
    labels = np.arange(60) // 6
    centres = rng.normal(size=(10, 4))[labels]
    for name, noise in {"a": 0.5, "b": 3}.items():
        rerank.write(rerank.knn(centres + noise * rng.normal(size=(60, 4))), f"{name}.npz")
    files(classes="".join(f"{i}:{label}\n" for i, label in enumerate(labels)))
    verb, *paths = command.split()
    found = cli(f"tune {chain} --classes classes.txt --folds 2 -o model.json", *paths).stdout
    expected = cli(f"{command} {found} --to numeric").stdout
    assert expected != cli(f"{command} {chain} --to numeric").stdout
    assert cli(f"{command} --model model.json --to numeric").stdout == expected
    bare = " ".join(word.partition(":")[0] for word in chain.split())
    assert cli(f"{command} {bare} --model model.json --to numeric").stdout == expected

    inputs, model = list(map(rerank.read, paths)), rerank.read_model("model.json")
    result = getattr(rerank, verb)(inputs if verb == "fuse" else inputs[0], model=model)
    assert np.array_equal(result.items, np.loadtxt(expected.splitlines()))
    assert "model is for" in cli(f"{command} -m lhrr --model model.json", status=2).stderr
    if verb == "fuse":
        assert "model's order" in cli("fuse b.npz a.npz --model model.json", status=2).stderr


@pytest.mark.parametrize("name", ["index.npz", "index.gz"])
def test_a_saved_index_stands_in_for_its_gallery(files, cli, name):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(100, 4))
    rerank.write(gallery := rerank.knn(vectors, depth=30), "gallery.npz")
    rerank.write(rerank.knn(vectors, rng.normal(size=(5, 4)), depth=30), "q.npz")
    rerank.GalleryIndex.fit(gallery, "cprr:k=5").save(name)
    expected = cli("refine q.npz --gallery gallery.npz -m cprr:k=5 --to trec").stdout
    assert cli(f"refine q.npz --gallery {name} --to trec").stdout == expected
    assert "already" in cli(f"refine q.npz --gallery {name} -m lhrr", status=2).stderr


# Compiled code

HELPER = "from rerank.kernels.jit import helper\n@helper\ndef step():\n    return {}\n"
KERNEL = """
import sys, rerank
rerank.__version__ = sys.argv[1]
from rerank.kernels.jit import kernel
from steps import step
@kernel
def more(x):
    return x + step()
print(more(1), "cached" if more.compiled.stats.cache_hits else "compiled")
"""


@pytest.fixture
def compute(files):
    Path("steps.py").write_text(HELPER.format(1))
    Path("main.py").write_text(KERNEL)

    def compute(version="1"):
        return python("-B", "main.py", version, NUMBA_CACHE_DIR="cache").stdout.decode().strip()

    assert compute() == "2 compiled"
    return compute


def test_a_new_helper_or_version_compiles_a_kernel_again(compute):
    assert compute() == "2 cached"
    Path("steps.py").write_text(HELPER.format(5))
    assert compute() == "6 compiled"
    assert compute(version="2") == "6 compiled"


def test_a_damaged_cache_is_rebuilt(compute):
    [path] = Path("cache").rglob("*.nbc")
    sound = path.read_bytes()
    for damaged in (b"", sound[:-100], sound[:500] + bytes(range(100)) + sound[600:]):
        path.write_bytes(damaged)
        assert compute() == "2 compiled"
    assert compute() == "2 cached"
