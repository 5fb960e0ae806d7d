"""What a report is made of. The HTML page and the Word file are two renderings of one `Document`.

All text in it is plain text, and each rendering escapes it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import pandas as pd

from radloom.report.figures.style import Picture
from radloom.report.references import references

# What a table or figure shows, as far as the checklists ask.
Topic = Literal[
    "flow",
    "cohort",
    "performance",
    "external performance",
    "centres",
    "subgroups",
    "calibration",
    "added value",
    "formula",
    "selection",
    "importance",
    "stability",
]


class Strong(str):
    """A sentence that is set in bold."""


class Paragraph:
    """Some sentences. Empty ones are left out.

    Args:
        sentences: Plain text, or `Strong`.
        style: A `note` is small print, a `warning` stands out, and an `answer` states a main result.
    """

    def __init__(self, *sentences: str, style: Literal["text", "note", "warning", "answer", "reference"] = "text"):
        self.sentences = [sentence for sentence in sentences if sentence]
        self.style = style

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


@dataclass(frozen=True, eq=False)
class Table:
    """A table as it is printed.

    Attributes:
        caption: What it shows, in words that need no other text.
        cells: Rounded already. The first column names the rows, and the index is not shown.
        note: Small print below it.
        is_prose: Whether its cells are words, which are set flush left.
        stressed: The cells that hold just this text are set in bold.
        topic: By which the checklists find it.
    """

    caption: str
    cells: pd.DataFrame
    note: str = ""
    is_prose: bool = False
    stressed: str | None = None
    topic: Topic | None = None


@dataclass(frozen=True, eq=False)
class Figure:
    """One picture.

    Attributes:
        name: That of its files in figures/, without the ending. Only one model's figure has an underscore, and
            then that model's name.
        picture: The drawing.
        caption: What it shows, in words that need no other text.
        is_wide: Whether it needs the page's whole width. Other figures stand two in a row.
        topic: By which the checklists find it.
    """

    name: str
    picture: Picture
    caption: str
    is_wide: bool = False
    topic: Topic | None = None


@dataclass(frozen=True, eq=False)
class Section:
    """A heading, and what stands under it.

    Attributes:
        title: The heading.
        blocks: Its paragraphs, tables, figures and subsections.
        is_folded: Whether the page shows only the heading until it is clicked.
        csv: The numbers behind it, by the name of their file in tables/.
    """

    title: str
    blocks: Sequence["Block"]
    is_folded: bool = False
    csv: Mapping[str, pd.DataFrame] = field(default_factory=dict)


Block = Paragraph | Table | Figure | Section


@dataclass(frozen=True, eq=False)
class Document:
    """A study's report.

    Attributes:
        title: What the study predicts.
        summary: The warnings and the main result.
        results: The sections of a paper's results.
        methods: The sections of a paper's methods.
        supplement: The checklists and the details of each model.
    """

    title: str
    summary: Sequence[Paragraph]
    results: Sequence[Section]
    methods: Sequence[Section]
    supplement: Sequence[Section]

    @cached_property
    def labels(self) -> dict[Table | Figure, str]:
        """Of each table and figure, in order: `Table 1`, `Figure 1` and, in the supplement, `Table S1`."""
        labels = {}
        for prefix, sections in (("", self.results), ("S", self.supplement)):
            counts: Counter[str] = Counter()
            for block in flattened(sections):
                if isinstance(block, Table | Figure):
                    kind = type(block).__name__
                    counts[kind] += 1
                    labels[block] = f"{kind} {prefix}{counts[kind]}"
        return labels

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.labels if isinstance(block, Figure)]

    @property
    def references(self) -> list[Paragraph]:
        """Of the papers that the report cites."""
        texts = []
        for block in flattened([*self.summary, *self.methods, *self.results, *self.supplement]):
            match block:
                case Paragraph():
                    texts.append(block.text)
                case Table():
                    texts += [block.caption, block.note]
                case Figure():
                    texts.append(block.caption)
        return [Paragraph(reference, style="reference") for reference in references(" ".join(texts))]

    @property
    def csv(self) -> dict[str, pd.DataFrame]:
        sections = [block for block in flattened([*self.results, *self.supplement]) if isinstance(block, Section)]
        return {name: table for section in sections for name, table in section.csv.items()}


def flattened(blocks: Iterable[Block]) -> Iterator[Block]:
    """Each block in reading order. A section comes before what it holds."""
    for block in blocks:
        yield block
        if isinstance(block, Section):
            yield from flattened(block.blocks)
