"""A report's blocks, and their rendering. Every string is escaped, so users' text stays text."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from brainoutcome import __version__

if TYPE_CHECKING:
    from jinja2 import Template
    from matplotlib.figure import Figure

RESEARCH_NOTICE = "Research software. Not a medical device, and not for clinical decisions."


@dataclass(frozen=True)
class Headline:
    """The few figures that a reader came for, as (label, value) pairs."""

    figures: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Text:
    title: str
    paragraphs: Sequence[str]


@dataclass(frozen=True)
class Table:
    """Rows of formatted cells. Two `half` blocks stand side by side."""

    title: str
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    caption: str = ""
    half: bool = False


@dataclass(frozen=True)
class Picture:
    """A PNG, with a `legend` of (CSS colour, label) pairs."""

    title: str
    png: bytes
    caption: str = ""
    legend: Sequence[tuple[str, str]] = ()
    half: bool = False

    @classmethod
    def of(cls, title: str, figure: "Figure", caption: str = "", half: bool = False) -> "Picture":
        """From a `matplotlib.figure.Figure`. Make it without pyplot, which keeps global state and may open windows."""
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=110)
        return cls(title, buffer.getvalue(), caption, half=half)

    @property
    def source(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode("ascii")


Block = Headline | Text | Table | Picture


@dataclass(frozen=True)
class Report:
    """A page. `warnings` stand at the top, above any figure that they qualify."""

    title: str
    blocks: Sequence[Block]
    warnings: Sequence[str] = ()

    def html(self) -> str:
        blocks = [(type(block).__name__, block) for block in self.blocks]
        return _template().render(report=self, blocks=blocks, notice=RESEARCH_NOTICE, version=__version__)

    def save(self, path: Path) -> None:
        path.write_text(self.html(), encoding="utf-8")


@cache
def _template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
