from typing import Annotated

import typer

from brainoutcome.cli.cohorts import cohort_app


def _learning(
    treatment: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Treatment or dose, dropped if it depends on the other inputs."),
    ] = None,
) -> None: ...


app = cohort_app(
    "thrombolysis", "Outcome after thrombolysis, from clinical values. Methods: advanced-knn, knn, logistic.", _learning
)
