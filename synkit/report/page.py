"""The structure of a report, and its rendering as HTML, a notebook cell or one figure."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import attrs
import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from synkit.report import style
from synkit.report.figures.canvas import NotebookFigure, style_axes
from synkit.report.figures.svg import render_svg, use_page_settings
from synkit.report.plate_grid import PlateMap
from synkit.report.summary import FULL, THIRD, Summary, Table
from synkit.runtime import wording


@attrs.frozen
class Panel:
    """A figure, drawn only on rendering. `width` is in sixths of the page, `height` in inches."""

    kind: ClassVar[str] = "panel"

    draw: Callable[[Axes], object]
    caption: str
    width: int = THIRD
    height: float = 2.75
    has_colorbar: bool = False

    def render(self) -> str:
        return render_svg(self.draw, (1.73 * self.width - 0.16, self.height), self.has_colorbar)


@attrs.frozen
class Browser:
    """A screen's table and maps, which the reader's browser draws from `data`."""

    kind: ClassVar[str] = "browser"
    width: ClassVar[int] = FULL

    data: Callable[[], str]
    fallback: Table
    """Shown where scripts do not run."""


@attrs.frozen
class Section:
    title: str
    text: str
    items: Sequence[Panel | Table | Browser | PlateMap]
    summary: Summary | None = None
    """For a section that heads subsections, such as those of one block of a few."""

    glossary: Mapping[str, str] = attrs.field(factory=dict)
    is_subsection: bool = False


def _drop_empty_sections(sections: Sequence[Section]) -> list[Section]:
    return [section for section in sections if section.items or section.summary]


@attrs.frozen(kw_only=True)
class Page:
    """A report: the summary, the sections of evidence, the methods and the settings."""

    topic: str
    summary: Summary
    sections: Sequence[Section] = attrs.field(converter=_drop_empty_sections)
    methods: str
    references: Sequence[str] = ()
    settings: Mapping[str, object]
    input_files: Sequence[Path] = ()
    """Shown by name alone: reports are shared, and a path discloses the author's directories."""

    main_panels: Sequence[Panel] = ()
    """The panels of `draw_figure`; by default, those of the first section."""

    @use_page_settings()
    def render_html(self, version: str, files: Sequence[str] = ()) -> str:
        """Return the self-contained page, with links to the `files` that are saved beside it."""
        template = _load_templates().get_template("page.html")
        return template.render(page=self, version=version, files=files)

    @use_page_settings()
    def render_notebook_cell(self) -> str:
        """Return the summary and the first section, without scripts or global styles."""
        return _load_templates().get_template("cell.html").render(page=self)

    def draw_figure(self) -> Figure:
        panels = self.main_panels or [
            item for item in self.sections[0].items if isinstance(item, Panel)
        ]
        column_count = min(len(panels), FULL // max(panel.width for panel in panels), 3)
        row_count = math.ceil(len(panels) / column_count)
        width, height = max(p.width for p in panels), max(p.height for p in panels)
        figure = NotebookFigure(
            (2.0 * width * column_count, 1.15 * height * row_count), layout="constrained"
        )
        for position, panel in enumerate(panels, 1):
            panel.draw(style_axes(figure.add_subplot(row_count, column_count, position)))
        return figure


@functools.cache
def _load_templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("synkit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(style=style, wording=wording)
    return environment
