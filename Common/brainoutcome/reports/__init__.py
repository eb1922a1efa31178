"""Stand-alone HTML reports, put together from a few kinds of block."""

from brainoutcome.reports.page import RESEARCH_NOTICE, Block, Headline, Picture, Report, Table, Text

__all__ = ["RESEARCH_NOTICE", "Block", "Headline", "Picture", "Report", "Table", "Text"]
