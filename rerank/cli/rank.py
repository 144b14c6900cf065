from typing import Annotated, Any

import rerank
from rerank import RerankError
from rerank.cli import display, options
from rerank.cli.command import command, new_app
from rerank.cli.options import Output, option
from rerank.cli.truth import Scoring, deliver
from rerank.cluster.local import Local
from rerank.formats import told_by_extension
from rerank.frame.pipeline import plan, title
from rerank.ranking.depths import MATRIX_DEPTH
from rerank.text_to_image.retrieval import DEFAULT_RANKER

app = new_app()


@command(
    app,
    "rank",
    "rerank rank contest/ --holdout 2000 -o holdout.csv",
    "rerank rank contest/ -o submission.csv",
)
def run(
    folder: options.DatasetFolder,
    output: Output,
    scoring: Scoring,
    methods: options.Methods = None,
    encoder: options.TextEncoder = None,
    one_to_one: Annotated[
        bool, option("", "Assume that each image answers one query.", names="--one-to-one")
    ] = False,
    holdout: Annotated[
        int | None, option("", "Rank and score the last N training items instead.", "N", min=1)
    ] = None,
    write_answers: Annotated[
        str | None, option("Output", "Save the hold-out's answers.", "FILE")
    ] = None,
    write_lists: Annotated[str | None, option("Output", "Save the images' names.", "FILE")] = None,
) -> None:
    """Rank a data set's images for each of its descriptions.

    DATASET is a folder with descriptions_train and descriptions_test, and tags_* or features_*.
    The result is a submission: the 20 best test images for each test description. Other formats
    keep 1,000. The default method is joint.
    """
    methods = methods or [DEFAULT_RANKER]
    if write_answers and not holdout:
        raise RerankError("--write-answers goes with --holdout N.")
    settings: dict[str, Any] = {"encoder": encoder} if encoder else {}
    plan(methods, "ranker", **settings)
    display.stage("Ranking")
    dataset = rerank.read_dataset(folder)
    if holdout:
        dataset, answers = dataset.holdout(holdout)
        scoring.use(answers)
    scoring.check()
    submitting = (output.to or told_by_extension(output.path)) in (None, "submission")
    depth = output.depth or (None if submitting else MATRIX_DEPTH)
    result = rerank.rank(dataset, methods, one_to_one=one_to_one, depth=depth, **settings)
    label = title([*methods, *["one-to-one"] * one_to_one])
    deliver([], result, label, output, scoring, Local())
    if write_answers:
        rerank.write_answers(answers, write_answers)
    if write_lists:
        rerank.write_lists(dataset.gallery.names, write_lists)
