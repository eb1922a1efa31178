from pathlib import Path
from typing import Annotated

import typer

from brainoutcome.cli.cohorts import add_command, cohort_app, study_options


def _learning(
    top: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="Features to keep; repeat it to choose inside the folds. [default: 10]"),
    ] = None,
) -> None: ...


def _patient(
    audio: Annotated[Path | None, typer.Option(metavar="FILE", help="The patient's recording.")] = None,
    textgrid: Annotated[Path | None, typer.Option(metavar="FILE", help="Marks the patient's speech.")] = None,
    tier: Annotated[str | None, typer.Option(metavar="NAME", help="The TextGrid's tier for the patient.")] = None,
) -> None: ...


def _analysis(top: Annotated[int, typer.Option(metavar="N", help="Features to keep.")] = 10) -> None: ...


app = cohort_app(
    "screening",
    "Cerebral infarction from speech and MoCA-B scores. Methods: xgboost, svm, knn, tree, forest, logistic.",
    _learning,
    _patient,
)
add_command(
    app,
    "analyse",
    "Ablation, correlation map, split by age, downsampling and outlier removal.",
    ("patients",),
    study_options,
    _analysis,
)


@app.command()
def licence() -> None:
    """Show the licence of openSMILE, which the `speech` extra installs."""
    from brainoutcome.screening import speech_licence

    typer.echo(speech_licence())
