"""What a report is made of. All text is plain: the template and the script escape it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from taxodyn.charts.chart import Chart


@dataclass(frozen=True)
class Figure:
    """Charts under one caption.

    Parameters
    ----------
    name
        The stem of its files.
    columns
        How many charts stand side by side where there is room.
    choose
        If given, the label of a list from which the reader picks one chart, by its title.
    rows
        If given, the rows are taxa, of which this many are shown, and the reader can narrow them to a clade.
    for_files
        Makes the charts to save, where they differ from those that the page holds.
    """

    name: str
    title: str
    caption: str
    charts: Sequence[Chart]
    columns: int = 1
    choose: str = ""
    rows: int | None = None
    for_files: Callable[[], Sequence[Chart]] | None = None


@dataclass(frozen=True)
class Column:
    """A column of a table. ``ends`` names the two columns that hold its interval."""

    name: str
    heading: str
    kind: Literal["text", "taxon", "number", "exact", "whole", "probability", "percent", "flag", "note"] = (
        "text"
    )
    ends: tuple[str, str] | None = None

    @classmethod
    def estimate(cls, name: str, heading: str, kind: Literal["number", "percent"] = "number") -> Column:
        """A column whose interval is in ``name_lower`` and ``name_upper``."""
        return cls(name, heading, kind, (f"{name}_lower", f"{name}_upper"))


@dataclass(frozen=True)
class Table:
    """Rows to sort and search. ``name`` is the stem of the file that holds them all."""

    name: str
    title: str
    caption: str
    rows: pd.DataFrame
    columns: Sequence[Column]


@dataclass(frozen=True)
class Lookup:
    """The place where any taxon can be looked up. ``table`` names the table whose rows it shows too."""

    caption: str
    data: dict[str, Any]
    table: str


@dataclass(frozen=True)
class Section:
    """A heading, some paragraphs, and figures and tables. A figure with no charts is left out."""

    name: str
    title: str
    text: Sequence[str]
    blocks: Sequence[Figure | Table | Lookup]

    def __post_init__(self) -> None:
        filled = [block for block in self.blocks if not isinstance(block, Figure) or block.charts]
        object.__setattr__(self, "blocks", filled)


@dataclass(frozen=True)
class Page:
    """A whole report.

    Parameters
    ----------
    facts
        Numbers and what they count.
    converged, status
        The verdict on the sampler, None if there is none to give, and a sentence on it.
    cards
        What qualifies the findings: sentences under headings.
    words
        The meaning of each technical word.
    details
        Blocks of text for the record, by heading.
    taxa
        Columns ``name``, ``label`` and ``lineage``.
    """

    title: str
    facts: Sequence[tuple[int, str]]
    converged: bool | None
    status: str
    findings: Sequence[str]
    cards: dict[str, Sequence[str]]
    words: dict[str, str]
    sections: Sequence[Section]
    methods: str
    references: Sequence[str]
    details: dict[str, str]
    taxa: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["name", "label", "lineage"]))
