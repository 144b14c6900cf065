import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from samples import SIX

from rerank.cli import main

RERANK = [sys.executable, "-m", "rerank"]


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
    assert "--lists classes.txt" in cli("eval numeric.txt --classes classes.txt", status=2).stderr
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
    ],
)
def test_bad_input_exits_with_2(six, cli, line, cause):
    assert cause in cli(line, status=2).stderr


def test_methods_explains(cli):
    assert "k1=20 k2=6 lambda=0.3" in cli("methods").stdout
    assert "Zhong" in cli("methods k-reciprocal").stdout


@pytest.mark.parametrize("command", main.list_commands(None))
def test_help_ends_with_an_example(cli, command):
    assert cli(f"{command} --help").stdout.splitlines()[-1].strip().startswith(f"rerank {command}")


def test_light_commands_import_nothing_heavy(six):
    script = """
import sys
from rerank.cli import main
for line in sys.argv[1:]:
    main(line.split(), standalone_mode=False)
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
