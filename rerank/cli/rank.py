from dataclasses import replace

import click

import rerank
from rerank import RerankError
from rerank.cli import display, options
from rerank.cli.options import Output
from rerank.cli.truth import Scoring, deliver, truth_options
from rerank.cluster.local import Local
from rerank.formats import told_by_extension
from rerank.pipeline import plan, title
from rerank.ranking.depths import MATRIX_DEPTH
from rerank.retrieval import DEFAULT_RANKER


@options.command(
    "rank",
    "rerank rank contest/ --holdout 2000 -o holdout.csv",
    "rerank rank contest/ -o submission.csv",
)
@options.dataset_argument
@options.method_option(DEFAULT_RANKER, "A ranker", "add re-rankers")
@options.encoder_option
@click.option("--one-to-one", is_flag=True, help="Assume that each image answers only one query.")
@click.option(
    "--holdout",
    type=click.IntRange(1),
    metavar="N",
    help="Rank the last N training items instead, learn from the rest, and print the scores.",
)
@click.option("--write-answers", type=options.FILE, help="Save the hold-out's answers, for eval.")
@click.option("--write-lists", type=options.FILE, help="Save the images' names, for --lists.")
@options.output_options("20 in a submission, else 1000", "submission")
@truth_options
@options.run_options
def command(
    folder: str,
    methods: tuple[str, ...],
    encoder: str | None,
    one_to_one: bool,
    holdout: int | None,
    write_answers: str | None,
    write_lists: str | None,
    output: Output,
    scoring: Scoring,
) -> None:
    """Rank a data set's images for each of its descriptions.

    DATASET is a folder with descriptions_train and descriptions_test, and tags_* or features_*.
    The result is a submission: the 20 best test images for each test description.
    """
    methods = methods or (DEFAULT_RANKER,)
    if write_answers and not holdout:
        raise RerankError("--write-answers goes with --holdout N.")
    settings = options.encoder_settings(encoder)
    plan(methods, "ranker", **settings)
    display.stage("Ranking")
    dataset = rerank.read_dataset(folder)
    if holdout:
        dataset, answers = dataset.holdout(holdout)
        scoring = replace(scoring, known=answers)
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
