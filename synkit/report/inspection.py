"""The summary and page that show how a file is read."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

import pandas as pd

from synkit.report.summary import FULL, Summary, Table
from synkit.runtime.wording import format_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from synkit.report.page import Page

_VISIBLE_ROW_COUNT = 12


def summarize_inspection(
    source: str,
    questions: Sequence[str],
    metadata_lines: Sequence[str],
    wells: pd.DataFrame,
    plate_quality: pd.DataFrame,
    excluded_wells: pd.DataFrame,
) -> Summary:
    """Summarise the blocks, plates, exclusions and open `questions` of the file `source`."""
    label_names = wells.filter(regex=r"^(block|drug\d+|sample|condition|experiment)$").columns
    labels = wells[label_names].fillna("")
    blocks = labels.loc[:, (labels != "").any()]
    frames = {
        "Blocks": blocks.value_counts(sort=False).reset_index(name="wells")
        if len(wells)
        else blocks,
        "Plates": plate_quality.sort_values("status", kind="stable"),
        "Readings not used": excluded_wells["reason"].value_counts().reset_index(name="wells"),
    }
    file_name = PurePath(source).name
    return Summary(
        title=file_name,
        headline=format_count(len(questions), "open question")
        if questions
        else format_count(len(frames["Blocks"]), "block"),
        answer="\n".join(question.replace(source, file_name) for question in questions),
        tables=[
            Table(frame, caption, visible_rows=_VISIBLE_ROW_COUNT)
            for caption, frame in frames.items()
            if len(frame)
        ],
        notes=list(metadata_lines),
    )


def build_inspection_page(summary: Summary, wells: pd.DataFrame) -> Page:
    from synkit.report.page import Page, Panel, Section

    def draw_responses(axes: Axes) -> None:
        shown = wells.iloc[:: 1 + len(wells) // Table.MAX_ROWS]
        axes.plot(shown["row"], shown["response"], ".", markersize=3)
        axes.set(xlabel="Row of the file", ylabel="Response")

    panel = Panel(draw_responses, "The responses as they would be analysed.", FULL)
    return Page(
        topic="Import",
        summary=summary,
        sections=[Section("Wells", "", [panel, Table(wells)] if len(wells) else [])],
        methods="The file was read as for an analysis, and nothing was fitted.",
        settings={},
        main_panels=[panel],
    )
