import gzip
import json
import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from samples import SIX
from typer.testing import CliRunner

from rerank.cli import COMMANDS, app

RERANK = [sys.executable, "-m", "rerank"]


@pytest.fixture
def inputs(six):
    """The six items, two runs with their judgments, and some feature vectors."""
    for name, order in ("a.run", "xyz"), ("b.run", "zxy"):
        lines = (f"{q} Q0 {d} {r} {-r} run\n" for q in range(6) for r, d in enumerate(order))
        Path(name).write_text("".join(lines))
    Path("qrels.txt").write_text("".join(f"{q} 0 {'xyz'[q % 3]} 1\n" for q in range(6)))
    for seed, name in enumerate(["query", "gallery", "features"]):
        np.save(name, np.random.default_rng(seed).normal(size=(8, 3)))


def test_named_with_numeric_needs_lists(six, cli):
    assert cli("fuse named.txt numeric.txt --lists lists.txt").stdout == SIX["named"]
    assert cli("fuse numeric.txt named.txt --lists lists.txt").stdout == SIX["numeric"]
    refusal = cli("fuse named.txt numeric.txt", status=2)
    assert "--lists" in refusal.stderr
    assert refusal.stdout == ""


def test_output_may_replace_an_input(files, cli):
    files(a="p q s\n", b="t u s\n")
    result = cli("fuse a.txt b.txt -o a.txt --weights 1,2")
    assert Path("a.txt").read_text() == "s t u\n"
    assert "cut to 3" in result.stderr


def test_standard_input_may_be_gzip_or_npz(six):
    def convert(data, *options):
        command = [*RERANK, "convert", "-", *options]
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout

    packed = convert(gzip.compress(SIX["named"].encode()), "--to", "npz")
    assert convert(packed, "--to", "named").decode() == SIX["named"]


def test_a_closed_pipe_is_no_error():
    command = [*RERANK, "convert", ROOT / "examples/ink.txt", "--to", "trec"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"d000 Q0 d000 1 ")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_eval_json_is_keyed_as_typed(six, cli):
    result = cli("eval ./named.txt --classes classes.txt --metrics MAP,p@2 --json")
    expected = {"MAP": pytest.approx(23 / 24), "p@2": pytest.approx(11 / 12)}
    assert json.loads(result.stdout) == {"./named.txt": expected}


def test_the_classes_file_can_give_the_order(six, cli):
    assert (
        "Give --lists. A classes file serves"
        in cli("eval numeric.txt --classes classes.txt", status=2).stderr
    )
    assert "0.9583" in cli("eval numeric.txt --classes classes.txt --lists classes.txt").stdout
    assert cli("convert numeric.txt --lists classes.txt --to named").stdout == SIX["named"]


def test_a_truth_adds_a_table_and_changes_no_data(six, cli):
    scored = cli("refine named.txt --classes classes.txt")
    assert scored.stdout == cli("refine named.txt").stdout
    assert all(word in scored.stderr for word in ("named.txt", "auto", "0.9583", "UDLF"))


def test_paths_are_not_markup(six, cli):
    Path("named.txt").rename("[red]a:smile:.txt")
    assert "[red]a:smile:.txt" in cli("eval [red]a:smile:.txt --classes classes.txt").stdout


def test_the_output_format(six, cli):
    assert cli("convert distance.txt --depth 2").stdout.startswith("0 2\n")
    assert cli("convert distance.txt --depth 1 --lists lists.txt").stdout == SIX["lists"]
    cli("convert named.txt -o out.run")
    assert Path("out.run").read_text().startswith("apple1.png Q0 apple1.png 1 ")
    Path("a.csv").write_text("Id,Images\n1,x y\n")
    assert cli("fuse a.csv a.csv").stdout == "Id,Images\n1,x y\n"


def test_knn(files, cli):
    np.save("queries.npy", [[0.0, 9.0]])
    files(items="a,1,0\nb,9,1\nc,0,2\n")
    assert cli("knn items.txt --depth 2").stdout == "a b\nb a\nc b\n"
    assert cli("knn items.txt --distance euclidean --to numeric").stdout == "0 2 1\n1 0 2\n2 0 1\n"
    assert cli("knn items.txt --queries queries.npy").stdout == "c b a\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fuse named.txt nowhere.txt", "nowhere.txt: cannot read it"),
        ("fuse named.txt", "two or more"),
        ("fuse - -", "only one input"),
        ("fuse named.txt named.txt -o no/where", "cannot write it"),
        ("fuse named.txt named.txt --depth few", "whole number"),
        ("fuse named.txt named.txt --weights 1,x", "weights must be numbers"),
        ("eval named.txt --metrics map", "--classes FILE"),
        ("eval named.txt --classes classes.txt --qrels classes.txt", "give one of"),
        ("methods rff", "Did you mean 'rrf'"),
        ("fuze", "Did you mean 'fuse'"),
        ("fuse", "Usage: rerank fuse"),
        ("fuse rrf named.txt named.txt", "rrf: cannot read it"),
        ("fuse named.txt named.txt out.txt", "put -o before it"),
        ("fuse named.txt named.txt -m rrf k=3", "-m NAME:k=3"),
        ("fuse named.txt named.txt -m rrf --k 3", "-m NAME:k=20"),
        ("fuse named.txt named.txt --weights 1 2", "--weights 2,1"),
        ("fuse named.txt named.txt --metrics map", "for --metrics, give one of"),
        ("fuse named.txt named.txt -m k-reciprocal", "`rerank methods fusers`"),
        ("fuse nowhere.txt named.txt -o no/where", "there is no folder no."),
        ("refine named.txt --distance euclidean", "goes with --joint"),
        ("refine a.run", "such as rrf or csls"),
        ("refine query.npy --gallery query.npy", "give --joint"),
        ("convert named.txt --to distance -o out.npy", ".npz"),
        ("eval named.txt classes.txt", "as --classes classes.txt"),
        ("eval qrels.txt a.run", "For judgments, use --qrels"),
        ("eval qrels.txt --qrels a.run", "as --qrels qrels.txt"),
        ("eval a.run --qrels qrels.txt --metrics map p@4", "with commas"),
        ("eval a.run --qrels qrels.txt --metrics map,ndcg_cut.10", "ndcg@10"),
        ("eval a.run --metric map", "Did you mean --metrics?"),
        ("eval a.run --classes classes.txt", "--query-classes"),
        ("report named.txt --names a,b -o page.html", "Give 1,"),
        ("methods rbo", "`rerank eval A B --metrics rbo`"),
    ],
)
def test_bad_input_exits_with_2(inputs, cli, line, cause):
    assert cause in cli(line, status=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        "refine named.txt --classes classes.txt -o classes.txt",
        "convert numeric.txt --lists lists.txt -o ./lists.txt",
        "fuse a.run b.run --qrels qrels.txt -o link",
        "knn distance.txt -o distance.txt",
        "refine distance.txt --gallery query.npy --joint -o distance.txt",
        "report named.txt -o named.txt",
        "tune a.run b.run --qrels qrels.txt -o a.run",
        "rank . -o new.csv --write-lists new.csv",
    ],
)
def test_an_output_destroys_no_file_of_another_kind(inputs, cli, line):
    Path("link").symlink_to("qrels.txt")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "it is also" in cli(line, status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_repeated_metrics_add_up(six, cli):
    result = cli("eval named.txt --classes classes.txt --metrics map --metrics p@2 --json")
    assert list(json.loads(result.stdout)["named.txt"]) == ["map", "p@2"]


def test_only_tables_drop_a_long_shared_folder(inputs, cli):
    line = f"eval {Path('a.run').absolute()} {Path('b.run').absolute()} --qrels qrels.txt"
    assert cli(line).stdout.splitlines()[2].startswith("a.run ")
    assert str(Path("a.run").absolute()) in cli(f"{line} --as csv").stdout


def test_results_say_what_to_do_next(inputs, cli):
    assert "for `rerank fuse`" in cli("tune a.run b.run -m rrf --qrels qrels.txt").stderr
    assert "--lists FILE" in cli("report numeric.txt --images . -o page.html").stderr


def on_a_terminal(line):
    """The lines that a command shows on a terminal of 80 columns."""
    screen, terminal = pty.openpty()
    environment = os.environ | {"COLUMNS": "80", "TERM": "dumb"}
    shown = b""
    with subprocess.Popen(
        [*RERANK, *line.split()], stdout=terminal, stderr=terminal, env=environment
    ):
        os.close(terminal)
        with suppress(OSError):  # how Linux tells the end
            while chunk := os.read(screen, 1 << 16):
                shown += chunk
    os.close(screen)
    return shown.decode().strip().splitlines()


def test_a_terminal_is_not_flooded(files, cli):
    files(long="".join(f"q Q0 d{i} {i} {-i} run\n" for i in range(3000)))
    assert "-o FILE saves it" in " ".join(on_a_terminal("convert long.txt"))
    assert sum("Q0" in line for line in on_a_terminal("convert long.txt -o -")) == 3000
    assert cli("convert long.txt").stdout.count("Q0") == 3000
    assert "not text" in on_a_terminal("convert long.txt --to npz")[0]


def test_a_terminal_gets_lines_that_fit(inputs, cli):
    message = on_a_terminal("refine named.txt -m none")
    assert max(map(len, message)) <= 80
    assert " ".join(message) == cli("refine named.txt -m none", status=2).stderr.strip()
    assert max(map(len, on_a_terminal("methods"))) <= 80
    names = Path("a.run").rename("input.humR03dc.run"), Path("b.run").rename("input.NLPR03vb1.run")
    table = on_a_terminal(f"eval {names[0]} {names[1]} --qrels qrels.txt --metrics map")
    assert sum(str(names[1]) in line for line in table) == 2


def test_methods_explains(cli):
    assert "k1=20 k2=6 lambda=0.3" in cli("methods").stdout
    assert "Zhong" in cli("methods k-reciprocal").stdout
    assert cli("methods NDCG@10").stdout == cli("methods ndcg").stdout
    fusers = cli("methods fusers").stdout
    assert "borda" in fusers
    assert "sinkhorn" not in fusers


EVERY = ["", *COMMANDS.split(), "plugin new", "plugin check", "plugin sample"]


def help_of(command):
    shown = CliRunner().invoke(app, [*command.split(), "--help"], env={"COLUMNS": "80"}).stdout
    return "\n".join(map(str.rstrip, shown.splitlines())).strip()


@pytest.mark.parametrize("command", EVERY)
def test_help_fits_and_ends_with_an_example(command):
    lines = help_of(command).splitlines()
    assert lines[-1].strip().startswith(f"rerank {command}")
    assert max(map(len, lines)) <= 80
    assert not [line for line in lines[1:] if "…" in line or "<bool>" in line]


@pytest.mark.parametrize("command", ["fuse", "refine", "eval", "report", "tune", "knn", "convert"])
def test_the_examples_run(inputs, cli, command):
    Path("images").mkdir()
    for line in help_of(command).rpartition(":\n")[2].splitlines():
        for name in ("a.txt", "b.txt"):
            Path(name).write_text(SIX["numeric"])
        cli("", *shlex.split(line)[1:])


def test_light_commands_import_nothing_heavy(six):
    script = """
import sys
from rerank.cli import app
for line in sys.argv[1:]:
    assert not app(line.split(), standalone_mode=False)
assert not (heavy := {"numba", "scipy", "sklearn", "networkx", "pandas"} & set(sys.modules)), heavy
"""
    Path("qrels").write_text("bat1.png 0 bat2.png 1\n")
    lines = [
        f"convert named.txt --to {to} -o {to}" for to in ("trec", "submission", "npz", "similarity")
    ]
    lines += [
        "--help",
        "fuse named.txt numeric.txt distance.txt trec submission npz similarity --lists lists.txt",
        "fuse trec trec -m borda --qrels qrels",
        "eval named.txt --classes classes.txt",
    ]
    result = subprocess.run([sys.executable, "-c", script, *lines], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
