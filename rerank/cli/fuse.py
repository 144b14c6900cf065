from typing import Annotated, Any

import rerank
from rerank import Ranking, RerankError
from rerank.cli import display, options
from rerank.cli.command import command, new_app
from rerank.cli.options import Data, Inputs, Output, option
from rerank.cli.truth import Scoring, deliver
from rerank.cluster.jobs import why_whole
from rerank.frame.pipeline import default_fuser, plan, title

app = new_app()


@command(
    app,
    "fuse",
    "rerank fuse a.run b.run --qrels qrels.txt -o fused.run",
    "rerank fuse a.txt b.txt -m auto -o best.txt",
)
def run(
    paths: options.Paths,
    output: Output,
    inputs: Inputs,
    data: Data,
    scoring: Scoring,
    methods: options.Methods = None,
    weights: Annotated[str | None, option("", "How much each input counts.", "2,1")] = None,
    model: options.Model = None,
    executor: options.Where = None,
) -> None:
    """Combine several rankings of the same queries into one.

    Each input is a file of ranked lists, a matrix, a run or a table of several. The default method
    is rrf. With --classes, --qrels or --answers, it also prints the scores before and after.
    """
    settings: dict[str, Any] = {} if weights is None else {"weights": weights}
    if model is not None:
        settings["model"] = rerank.read_model(model)
    chain = methods or default_fuser(settings)
    executor.needs_one_machine(why_whole(plan(chain, "fuser", **settings)))
    settings |= data.read(inputs) | {"depth": output.depth, "output": output.folder}
    rankings = inputs.open(paths, scoring.matrix_depth(paths, output.depth), executor)
    if len(rankings) < 2:
        raise RerankError(
            "fuse takes two or more inputs. To improve one, use `rerank refine`. To fuse ballots, "
            "save them as a table with the columns voter, item and rank."
        )
    scoring.check()
    display.stage("Fusing")
    result = executor.fuse(rankings, chain, **settings)
    if not (methods or model) and isinstance(result, Ranking) and result.collection:
        result = result.noted("These are collections: -m auto weighs them and re-ranks the result.")
    deliver(rankings, result, title(chain), output, scoring, executor)
