"""A report as findings and sections, and how it is written to disk."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from . import formats
from .provenance import add_provenance
from .tables import flat, write_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..results import Results

PAGE_ROWS = 150


@dataclass(frozen=True)
class _Text:
    kind: ClassVar[str] = "text"
    text: str
    style: str


@dataclass(frozen=True)
class _Table:
    kind: ClassVar[str] = "table"
    name: str
    caption: str
    frame: pd.DataFrame

    def save(self, stem: Path) -> dict[str, Any]:
        for suffix in ("csv", "md", "tex"):
            write_table(self.frame, f"{stem}.{suffix}", caption=self.caption)
        columns = formats.columns(self.frame.head(PAGE_ROWS))
        # The page shrinks the type of a wide table by this count; headings and long text wrap.
        words = ([*re.split("[_ ]", c.name), *c.cells] for c in columns)
        characters = sum(min(max(map(len, column)), 22) + 3 for column in words)
        return {"columns": columns, "rows": len(self.frame), "characters": characters}


@dataclass(frozen=True)
class _Figure:
    kind: ClassVar[str] = "figure"
    name: str
    caption: str
    inches: float
    svg: bytes
    pdf: bytes

    def save(self, stem: Path) -> dict[str, Any]:
        stem.parent.mkdir(exist_ok=True)
        Path(f"{stem}.svg").write_bytes(self.svg)
        Path(f"{stem}.pdf").write_bytes(self.pdf)
        return {"image": base64.b64encode(self.svg).decode()}


@dataclass(frozen=True)
class Section:
    """A heading with its paragraphs, tables and figures; `Report.section` makes one.

    All text is plain: nothing in it is taken as markup. A `name` becomes the name of the
    exported files.
    """

    heading: str
    blocks: list[_Text | _Table | _Figure] = field(default_factory=list, repr=False)

    def text(self, text: str) -> None:
        """Add a paragraph."""
        self.blocks.append(_Text(text, "text"))

    def note(self, text: str) -> None:
        """Add a quieter paragraph, such as the reason why an analysis is left out."""
        self.blocks.append(_Text(text, "note"))

    def subheading(self, text: str) -> None:
        """Start a part of the section."""
        self.blocks.append(_Text(text, "subheading"))

    def table(self, name: str, frame: pd.DataFrame, caption: str) -> None:
        """Add a table. The page shows its first 150 rows, and the exported files all."""
        self.blocks.append(_Table(name, caption, flat(frame)))

    def figure(self, name: str, figure: Figure | Axes, caption: str) -> None:
        """Add a figure, or the figure of some axes, as it is now, and close it."""
        from .rendering import rendered

        whole: Any = figure.get_figure(root=True)
        self.blocks.append(_Figure(name, caption, whole.get_figwidth(), *rendered(whole)))


@dataclass(frozen=True)
class Report:
    """One offline HTML page: findings first, then sections in the order they were added.

    >>> report = Report("Ridge against the lasso")
    >>> report.finding("Ridge predicts better at every point.")
    >>> section = report.section("Evidence")
    >>> section.table("means", pd.DataFrame({"mse": [0.56, 0.67]}), "Mean test error.")
    >>> report.findings
    ['Ridge predicts better at every point.']
    """

    title: str
    subtitle: str = ""
    findings: list[str] = field(default_factory=list, init=False)
    sections: list[Section] = field(default_factory=list, init=False)

    def finding(self, text: str) -> None:
        """Add a conclusion to the list that opens the page."""
        self.findings.append(text)

    def section(self, heading: str) -> Section:
        """Add a section, and return it to be filled."""
        self.sections.append(Section(heading))
        return self.sections[-1]

    def provenance(self, results: Results | Mapping[str, Results]) -> None:
        """Add the failures, settings and versions of one run, or of several named ones.

        Failed and missing rows also become a finding.
        """
        add_provenance(self, results if isinstance(results, Mapping) else {"": results})

    def write(self, path: str | os.PathLike[str]) -> Path:
        """Write the page, such as `report.html`, and return its path.

        Beside it, `report-figures/` gets each figure as PDF and SVG, and `report-tables/` each
        table as CSV, Markdown and LaTeX. The page itself needs neither folder.
        """
        import jinja2

        path = page_path(path)
        taken: set[tuple[str, str]] = set()
        counts = {"table": 0, "figure": 0}

        def shown(block: _Text | _Table | _Figure) -> dict[str, Any]:
            if isinstance(block, _Text):
                return {"block": block}
            counts[block.kind] += 1
            name = re.sub(r"[^\w-]+", "-", block.name)[:60].strip("-") or block.kind
            while (block.kind, name.casefold()) in taken:
                name += f"-{counts[block.kind]}"
            taken.add((block.kind, name.casefold()))
            file = f"{path.stem}-{block.kind}s/{name}"
            saved = block.save(path.parent / file)
            return {"block": block, "number": counts[block.kind], "file": file, **saved}

        sections = [(part.heading, [shown(b) for b in part.blocks]) for part in self.sections]
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
        page = template.render(report=self, sections=sections, page_rows=PAGE_ROWS)
        path.write_text(page, encoding="utf-8")
        return path


def page_path(path: str | os.PathLike[str]) -> Path:
    """Check where a page is to go and make its folder. No other kind of file is overwritten."""
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise ValueError(f"A report is an HTML file, so give a name like report.html, not {path}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise PermissionError(f"Can't write the report in {path.parent}. Choose another folder.")
    return path
