import click

from rerank import udlf
from rerank.cli import display, options


@click.command("udlf", epilog=options.example("rerank udlf config.ini"))
@click.argument("config", default="config.ini", type=options.FILE)
@options.run_options
def command(config: str) -> None:
    """Run a UDLF configuration, and write the files and the log that UDLF would.

    As in UDLF, its paths are relative to the working directory.
    """
    display.stage("Running")
    log = udlf.run(config)
    display.notes([])
    click.echo(log, nl=False)
