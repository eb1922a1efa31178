from pathlib import Path

import typer

import brainoutcome
from brainoutcome.cli.running import Out, run

app = typer.Typer()


@app.command()
def demo(out: Out = Path("brainoutcome-demo")) -> None:
    """Run every task on generated phantoms, offline."""
    run(brainoutcome.demo, locals(), ["reports"])
