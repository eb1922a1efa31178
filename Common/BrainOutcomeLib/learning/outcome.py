"""The result of a prediction or a validation in a panel."""

import qt

from BrainOutcomeLib.learning import figures
from BrainOutcomeLib.scene.results import Result
from BrainOutcomeLib.widgets import ResultView


class Banner:
    """Doubts about a model, where they cannot be missed."""

    def __init__(self) -> None:
        self.widget = qt.QLabel()
        self.widget.textFormat, self.widget.wordWrap = qt.Qt.RichText, True
        self.show([])

    def show(self, lines: list[str]) -> None:
        self.widget.text, self.widget.visible = figures.banner(lines), bool(lines)


class LearnedView(ResultView):
    """The doubts first, then the figures, then the other warnings."""

    def __init__(self) -> None:
        self.banner, self.bannered = Banner(), True
        super().__init__()
        self.figures.wordWrap = True
        layout = self.widget.layout()
        layout.insertWidget(0, self.banner.widget)
        layout.removeWidget(self.figures)
        layout.insertWidget(1, self.figures)

    def show(self, result: Result | None, staleness: str = "", note: str = "") -> None:
        super().show(result, staleness, note)
        values = result.values if result and not staleness else {}
        doubts = figures.resultDoubts(values)
        self.banner.show(doubts if self.bannered else [])
        self.figures.text = figures.resultText(values) if values else ""
        said = ("Phantom data:", "The model is no better than chance") if doubts else ()
        self.warnings.show("\n".join(own for own in values.get("warnings", ()) if not own.startswith(said)))
