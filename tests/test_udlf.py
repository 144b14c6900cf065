import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from reports import Report, draw_images
from samples import ITEMS, NAMES, SIX, collection, lines

import rerank

BASE = """
SIZE_DATASET = 6  # a comment
INPUT_FILE = numeric.txt
INPUT_FILE_LIST = lists.txt
EFFECTIVENESS_PRECISIONS_TO_COMPUTE = 2, 1
EFFECTIVENESS_RECALLS_TO_COMPUTE = 2
"""
needs_udlf = pytest.mark.skipif("UDLF" not in os.environ, reason="set UDLF to its binary")


@pytest.fixture
def run(six, cli):
    def run(status=0, **keys):
        Path("config.ini").write_text(BASE + "".join(f"{k} = {v}\r\n" for k, v in keys.items()))
        return cli("udlf", status=status)

    return run


def figures(log):
    return re.findall(r"^\t ((?:P@|Recall@|MAP)\d*)\t+(-?[\d.]+)$", log, re.MULTILINE)


def test_map_is_cut_at_the_depth(run):
    log = run(PARAM_NONE_L=1).stdout
    assert log == Path("log.txt").read_text()
    assert (
        figures(log)
        == [("P@1", "1.0000"), ("P@2", "0.5000"), ("Recall@2", "0.5000"), ("MAP", "1.0000")] * 2
    )


def test_outputs_have_udlfs_names(run):
    run(OUTPUT_RK_FORMAT="ALL", OUTPUT_HTML_RK_PER_FILE=4)
    assert sorted(p.name for p in Path().glob("output*")) == [
        "output.html",
        "output_num.txt",
        "output_str.txt",
    ]
    assert Path("output_str.txt").read_text() == SIX["named"]
    run(OUTPUT_FILE_FORMAT="MATRIX", OUTPUT_MATRIX_TYPE="SIM", PARAM_NONE_L=3)
    assert np.array_equal(np.loadtxt("output.txt"), (3 - np.argsort(ITEMS)).clip(0))


def test_the_page_is_a_report_with_the_logs_figures(run):
    draw_images("images", NAMES)
    result = run(OUTPUT_RK_FORMAT="HTML", UDL_METHOD="CPRR", PARAM_CPRR_K=2, OUTPUT_HTML_RK_SIZE=3)
    page = Report("output.html")
    assert page.lists("bat2.png")[0] == ["bat2.png", "apple1.png", "apple2.png"]
    assert sorted(page.pictures) == sorted(NAMES)
    logged = [value for _, value in figures(result.stdout)]  # P@1, P@2, Recall@2, MAP; twice
    assert page.figures == [logged[at] for at in (3, 0, 1, 2, 7, 4, 5, 6)]


@pytest.mark.parametrize(
    ("keys", "lists", "marked"),
    [
        ({"OUTPUT_HTML_RK_BEFORE_AFTER": "FALSE"}, 1, True),
        ({"OUTPUT_HTML_RK_COLORS": "FALSE"}, 2, False),
        ({"EFFECTIVENESS_EVAL": "FALSE"}, 2, False),
        ({"UDL_TASK": "FUSION", "NUM_INPUT_FUSION_FILES": 2}, 3, True),
    ],
)
def test_the_page_follows_the_configuration(run, files, keys, lists, marked):
    files(input1=SIX["named"], input2=SIX["numeric"])
    result = run(OUTPUT_RK_FORMAT="HTML", UDL_METHOD="CPRR", OUTPUT_HTML_RK_SIZE=0, **keys)
    page = Report("output.html")
    assert [len(own) for own in page.lists("bat1.png")] == [6] * lists
    assert page.array("marks").any() == marked
    assert "there is no folder images" in result.stderr


@pytest.mark.parametrize(
    ("method", "keys", "ours"),
    [
        ("RDPAC", {"L": 10, "K_START": 2, "K_END": 6, "K_INC": 2}, "rdpac:k=6,t=3,p=0.75,pl=0.97"),
        ("RLSIM", {"TOPK": 5, "METRIC": "KENDALL_TAU"}, "rlsim:k=5,measure=kendall_tau"),
        ("CONTEXTRR", {"L": 8, "K": 3}, "contextrr:side=8,k=3"),
        ("RECKNNGRAPH", {"L": 20, "K": 4}, "reciprocal-graph:k=4"),
        ("RLRECOM", {"L": 20, "LAMBDA": 1.5}, "rlrecom:lambda=1.5"),
    ],
)
def test_parameters_reach_the_method(run, files, method, keys, ours):
    ranking = rerank.Ranking(collection(depth=20).items)
    files(numeric=lines(ranking.items), lists=lines([f"n{i}"] for i in range(80)))
    parameters = {f"PARAM_{method}_{key}": value for key, value in keys.items()}
    run(UDL_METHOD=method, SIZE_DATASET=80, EFFECTIVENESS_EVAL=0, **parameters)
    assert np.array_equal(np.loadtxt("output.txt"), rerank.refine(ranking, ours).items)


def test_fusion_and_exports(run):
    inputs = {"INPUT_FILES_FUSION_1": "named.txt", "INPUT_FILES_FUSION_2": "distance.txt"}
    paths = {
        "PARAM_RFE_EMBEDDINGS_PATH": "e",
        "PARAM_RFE_CCS_PATH": "c",
        "PARAM_RFE_EXPORT_EMBEDDINGS": "TRUE",
    }
    log = run(
        UDL_TASK="FUSION", UDL_METHOD="RFE", NUM_INPUT_FUSION_FILES=2, **inputs, **paths
    ).stdout
    assert "(2) distance.txt" in log
    assert "Before" not in log
    assert np.loadtxt("e", ndmin=2).shape == (6, np.loadtxt("c").max() + 1)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"UDL_METHOD": "CPR"}, "line 7: UDL_METHOD cannot be 'CPR'"),
        ({"SIZE_DATASET": 7}, "must be 6"),
        ({"UDL_METHOD": "CPRR", "PARAM_CPRR_K": "many"}, "k must be a whole number"),
        ({"UDL_TASK": "FUSION", "UDL_METHOD": "BFSTREE"}, "cannot fuse"),
    ],
)
def test_faults(run, keys, cause):
    assert cause in run(status=2, **keys).stderr
    assert not Path("log.txt").exists()


@needs_udlf
def test_a_users_configuration_gives_udlfs_files_and_figures(data, files, cli):
    folder, config = data / "collections/mpeg7", (data / "as-saved/udlf_config.ini").read_text()
    rerank.write(rerank.knn(np.load(folder / "resnet50.npy"), depth="all"), "full.txt")
    config += f"\nINPUT_FILE = full.txt\nINPUT_FILE_LIST = {folder}/lists.txt\n"
    config += f"INPUT_FILE_CLASSES = {folder}/classes.txt\n"
    Path("config.ini").write_text(config)
    subprocess.run([os.environ["UDLF"]], check=True, capture_output=True)
    theirs = {path.name: path.read_text() for path in Path().glob("*ContextRR*")}
    for name in theirs:
        Path(name).unlink()
    log = cli("udlf config.ini").stdout
    assert {path.name for path in Path().glob("*ContextRR*")} == set(theirs)
    expected, found = figures(theirs["log_ContextRR_0anchvk.ini"]), figures(log)
    assert [name for name, _ in found] == [name for name, _ in expected]
    assert [float(v) for _, v in found[:9]] == pytest.approx(
        [float(v) for _, v in expected[:9]], abs=1.5e-4
    )
    assert [float(v) for _, v in found[9:]] == pytest.approx(
        [float(v) for _, v in expected[9:]], abs=0.003
    )


@needs_udlf
@pytest.mark.parametrize("format", ["numeric", "named", "distance", "similarity"])
@pytest.mark.parametrize("output", ["RK NUM", "RK STR", "MATRIX DIST", "MATRIX SIM"])
def test_udlf_reads_our_files_and_we_read_its(files, format, output):
    names = [f"n{i}" for i in range(80)]
    ranking = rerank.Ranking(collection().items, item_names=names)
    rerank.write(ranking, "input.txt", format)
    kind, detail = output.split()
    key = "OUTPUT_RK_FORMAT" if kind == "RK" else "OUTPUT_MATRIX_TYPE"
    files(
        list="\n".join(names),
        config=f"SIZE_DATASET=80\nPARAM_NONE_L=80\nEFFECTIVENESS_EVAL=FALSE\nOUTPUT_FILE_FORMAT={kind}\n{key}={detail}\n",
    )
    subprocess.run([os.environ["UDLF"], "config.txt"], check=True, capture_output=True)
    assert np.array_equal(rerank.read("output.txt", lists=names).items, ranking.items)


def test_other_files_are_no_configuration(six, cli):
    assert "no KEY = VALUE line" in cli("udlf named.txt", status=2).stderr


def test_keys_may_be_in_lower_case(run):
    assert "UDL_METHOD cannot be 'CPR'" in run(status=2, udl_method="CPR").stderr
