"""Sound inputs for the fuzzers to start from, and words for them to insert."""

import json
import random

RUN = {"a": {"b": 2.5, "c": 1}, "q": {"d": 1e-05}, "r": {}}
NUMERIC = "0 1 2\n1 0 3\n2 3\n3 2 1\n"
CLASSES = "a:1\nb:1\nc:2\nd:2\n"
RANKINGS = [
    NUMERIC,
    "1 2 3\n2 1 4\n3 4 1\n4 3 2\n",
    "a b c\r\nb a d\r\nc d\r\nd c b\r\n",
    "# note\na,0,1\nb,1,0\nc,2,3\nd,3,2\n",
    "0 1.5 2 3\n1.5 0 2 2\n2 2 0 1e-05\n3 2 1e-05 0\n",
    "a;9;1;2\nb;1;9;3\nc;2;3;9\n",
    "a Q0 b 1 2.5 t\na Q0 c 2 2.5 t\nq Q0 d 1 -1 t\n",
    'Query_ID,Top_IDs\n1.txt,a b\n"0.txt",b\n',
    json.dumps(RUN),
]
TRUTHS = [
    ["a\nb c\n007\n", CLASSES],
    ["1.5,2\n3,4\n", 'name;x;y\n"a;""b";1.5;2\n7;3;4\n', ",0,1,2\na,1,2,3\n", "a 1 2\nb 3 4\n"],
    [
        json.dumps({"rerank_model_version": 1, "methods": [name], "inputs": [one, one]})
        for name in (
            "posfuse",
            "probfuse",
            "segfuse",
            "slidefuse",
            "mapfuse",
            "bayesfuse",
            "learned",
        )
        for one in ({"name": "x", "values": [0.5] * count} for count in (1, 3))
    ],
    [CLASSES, "a:x:1\nb:x:1\nc:2\nd:2\n"],
    ["a 0 b 2\nb 0 c 0\n", "query-id\tcorpus-id\tscore\na\tb\t1\n", '{"a": {"b": 1}}'],
    ["Query_ID,Answer\na,b\nc,d\n"],
]
PINNED = {
    "INPUT_FILE": "input.txt",
    "INPUT_FILES_FUSION_1": "input.txt",
    "INPUT_FILES_FUSION_2": "input.txt",
    "NUM_INPUT_FUSION_FILES": "2",
    "INPUT_FILE_LIST": "list.txt",
    "INPUT_FILE_CLASSES": "classes.txt",
    "OUTPUT_FILE_PATH": "out/result",
    "OUTPUT_LOG_FILE_PATH": "out/log.txt",
}
PATHS = "".join(f"\n{key} = {value}" for key, value in PINNED.items())
CONFIG = """UDL_TASK = UDL # or FUSION
UDL_METHOD = CPRR
SIZE_DATASET = 4
INPUT_FILE_FORMAT = AUTO
OUTPUT_FILE_FORMAT = RK
OUTPUT_RK_FORMAT = ALL
OUTPUT_HTML_RK_PER_FILE = 4
OUTPUT_HTML_RK_SIZE = 2
EFFECTIVENESS_PRECISIONS_TO_COMPUTE = 1,2
EFFECTIVENESS_RECALLS_TO_COMPUTE = 2
PARAM_CPRR_L = 3
PARAM_CPRR_K = 2
PARAM_CPRR_T = 1
"""
FOLDER = {
    "config.ini": CONFIG + PATHS,
    "input.txt": NUMERIC,
    "list.txt": "a\nb\nc\nd\n",
    "classes.txt": CLASSES,
    "set/sample_submission.csv": "Descritpion_ID,Top_20_Image_IDs\n0.txt,0.jpg 1.jpg\n",
}
for split in ("train", "test"):
    FOLDER[f"set/features_{split}/f_{split}.csv"] = "images/1.jpg,1,2.5\nimages/0.jpg,3,4\n"
    for number, animal in enumerate(("dog", "cat")):
        FOLDER[f"set/descriptions_{split}/{number}.txt"] = f"A {animal} sits.\nIt is small.\n"
        FOLDER[f"set/tags_{split}/{number}.txt"] = f"animal:{animal}\nfurniture:dining table\n"

WORDS = [
    *("Q0", "nan", "inf", "-1", "1e400", "1e-05", "2147483647", "2147483648", "007", "#N/A"),
    *("sep=;", "_id", "MATRIX", "FUSION", "NONE", "STR", "SIM", "null", "\\ud800"),
    *"\n\r\t ,;:\"'#={}[]\ufeff\xa0\u2028\x85é猫",
]


def of(target):
    """A target's seeds, each behind the choices that it makes first."""
    if target == "rankings":
        return [bytes([0] * 5 + [to]) + text.encode() for text in RANKINGS for to in range(10)]
    if target == "truths":
        return [bytes([kind, 0]) + text.encode() for kind, own in enumerate(TRUTHS) for text in own]
    if target == "folders":
        return [bytes([number]) + text.encode() for number, text in enumerate(FOLDER.values())]
    rng = random.Random(0)
    return [bytes([first]) + rng.randbytes(size) for first in range(80) for size in (0, 30, 120)]
