"""Questions about labels that do not split the wells, although their values seem to differ."""

import numpy as np

from synkit.io.blocks.builder import BlockBuilder
from synkit.io.cells.vocabulary import Role
from synkit.io.columns.recognise import ColumnUses
from synkit.io.options import Options
from synkit.io.table.codes import Codes, combine, means
from synkit.io.table.model import Column
from synkit.io.wells import labels
from synkit.models.doses import merge_dose_levels
from synkit.runtime.arrays import Floats, Ints


def check_pooling(
    source: str, columns: ColumnUses, builder: BlockBuilder, options: Options
) -> tuple[list[str], list[str]]:
    """Return the names of the doubtful labels that are pooled, and a question for each of the rest.

    A label is pooled if the user defined the blocks, or if it is the date of normalised readings.
    """
    pooled_names, questions = [], []
    is_normalized = builder.by_plate or builder.readout.scale or builder.readout.comparable
    for column in labels.list_label_columns(columns):
        name, kind = column.name, column.heading.kind
        if kind in ("replicate", "other") or not (
            evidence := _describe_difference(column, builder)
        ):
            continue
        if options.is_user_specified("block") or (kind == "date" and is_normalized):
            pooled_names.append(name)
            continue
        answers = [f'`plate="{name}"` if they are plates']
        if not options.study:
            answers.append(f'`sample="{name}"` to analyse each by itself')
            answers.append(f'`experiment="{name}"` if they are independent repeats')
        if not columns.drugs and column.cells is not None and not options.study:
            answers.append("`drugs` with each drug's column if they are drugs")
        questions.append(
            f"{source}: {evidence} {name!r}. Give {', '.join(answers)}, or "
            f'`ignore="{name}"` to pool them as replicates.'
        )
    return pooled_names, questions


def _describe_difference(column: Column, builder: BlockBuilder) -> str:
    """Return the evidence that a column's values are not replicates, or "" if there is none."""
    wells = builder.wells
    codes = column.labels().codes[wells.row_indices]
    blocks = combine([wells.block.codes, *wells.contexts(), *wells.drugs.codes.T])[0]
    is_treated, is_control = wells.roles == Role.TREATED, wells.read_as(Role.CONTROL)
    is_repeat = column.heading.kind in labels.REPEAT_KINDS
    if not labels.is_crossed(wells, codes):
        if not is_repeat and codes[is_treated].all() and labels.separates_repeats(wells, column):
            return "blocks of the same drugs differ in"
    elif labels.compute_whole_fraction(wells, codes) >= 0.5:
        return "there is a whole block for some of the values of"
    if labels.count_distinct(blocks, codes).max() < 2:
        return ""
    levels = (np.unique(d, return_inverse=True)[1] for d in merge_dose_levels(wells.doses).T)
    points = combine([blocks, *levels])[0]
    if _repeats_doses(blocks[is_treated], points[is_treated], codes[is_treated]):
        return "the same doses are repeated for each value of"
    if builder.by_plate:
        return ""
    if _differs_by_label(blocks[is_control], codes[is_control], wells.response[is_control]):
        return "the controls differ between the values of"
    if _differs_at_shared_doses(blocks, points, codes, wells.response):
        return "the readings at the same doses differ between the values of"
    return ""


def _repeats_doses(blocks: Ints, points: Ints, codes: Codes) -> bool:
    """Return whether, in most blocks that have several labels, each has nearly every dose."""
    point_counts, label_counts, pair_counts = (
        labels.count_distinct(blocks, *keys) for keys in ([points], [codes], [points, codes])
    )
    is_repeated = (label_counts > 1) & (point_counts > 3)
    is_repeated &= pair_counts > 0.9 * label_counts * point_counts
    return bool(is_repeated.any() and 2 * is_repeated.sum() >= (label_counts > 1).sum())


def _differs_at_shared_doses(blocks: Ints, points: Ints, codes: Codes, response: Floats) -> bool:
    """Return whether one label reads higher than another across the doses that they share."""
    is_shared = (labels.count_distinct(points, codes) > 1)[points] & ~np.isnan(response)
    if not is_shared.any():
        return False
    blocks, points, response = blocks[is_shared], points[is_shared], response[is_shared]
    centered = response - means(points, response)[points] + np.abs(response).mean()
    fitted_df = len(np.unique(points)) - len(np.unique(blocks))
    return _differs_by_label(blocks, codes[is_shared], centered, fitted_df)


def _differs_by_label(blocks: Ints, codes: Codes, response: Floats, fitted_df: int = 0) -> bool:
    """Run a conservative F-test of the labels within blocks, on `fitted_df` fewer residual df."""
    if not len(blocks):
        return False
    parts, part_examples = combine([blocks, codes])
    between_df = len(part_examples) - len(np.unique(blocks))
    residual_df = len(parts) - len(part_examples) - fitted_df
    if not between_df or residual_df < 4:
        return False
    part_means, block_means = means(parts, response)[parts], means(blocks, response)[blocks]
    between_variance = ((part_means - block_means) ** 2).sum() / between_df
    residual_variance = ((response - part_means) ** 2).sum() / residual_df
    threshold = max((6 + 60 / residual_df) * residual_variance, 1e-12 * (block_means**2).mean())
    return bool(between_variance > threshold)
