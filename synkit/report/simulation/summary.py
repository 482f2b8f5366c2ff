"""The summary of a simulation study. `table` is `SimulationResult.summary` throughout."""

import pandas as pd

from synkit.numerics.distributions import compute_normal_critical_value
from synkit.report.formatting import format_number, format_percent
from synkit.report.summary import Summary, Table
from synkit.runtime.wording import format_count, format_list

MEASURE_LABELS = {
    "rmse": "RMSE (points)",
    "bias": "Bias (points)",
    "coverage": "Coverage",
    "band_coverage": "Band coverage",
    "band_half_width": "Band half-width (points)",
    "rejected": "Rejected",
    "false_calls": "False calls",
    "power": "Power",
    "wrong_sign": "Wrong sign",
}
FRACTION_MEASURES = ("coverage", "band_coverage", "rejected", "false_calls", "power", "wrong_sign")
_TABLE_MEASURES = ("rmse", "coverage", "band_coverage", "false_calls", "power")


def get_plugin_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns that name the method and its plugins, between "scenario" and "runs"."""
    return list(table.columns[1 : list(table).index("runs")])


def label_analyses(plugins: pd.DataFrame) -> pd.Series[str]:
    """Label each row of `plugins`, which has a column per kind, by those that distinguish it."""
    columns: list[str] = []
    group_count = 1
    for column in map(str, plugins):
        if (refined_count := plugins.groupby([*columns, column]).ngroups) > group_count:
            columns, group_count = [*columns, column], refined_count
    rows = plugins[columns or ["method"]].to_numpy()
    return pd.Series([", ".join(filter(None, row)) for row in rows], plugins.index)


def build_simulation_summary(
    table: pd.DataFrame, differences: pd.DataFrame, level: float
) -> Summary:
    """Build the summary from those fields of a `SimulationResult`."""
    plugins = table[get_plugin_columns(table)]
    table = table.assign(analysis=label_analyses(plugins))
    frame = table[["scenario", "analysis", "runs", "failed"]].rename(columns=str.capitalize)
    for measure in _TABLE_MEASURES:
        if table[measure].notna().any():
            frame[MEASURE_LABELS[measure]] = [
                _format_measure(row, measure) for _, row in table.iterrows()
            ]
    sentences = [
        _describe_scenario(rows, differences[differences["scenario"] == scenario], level)
        for scenario, rows in table.groupby("scenario", sort=False)
    ]
    names_by_kind = {kind: set(plugins[kind]) - {""} for kind in plugins}
    common = [f"{kind} {min(names)}" for kind, names in names_by_kind.items() if len(names) == 1]
    notes = [
        "± is a Monte Carlo standard error. Power needs the right sign, and a failure is a miss.",
        "simulation.csv has further measures, and runs.csv each run's verdict.",
    ]
    analysis_count = format_count(table["analysis"].nunique(), "analysis", "analyses")
    return Summary(
        title=f"{analysis_count} in {format_count(len(sentences), 'scenario')}",
        answer="\n".join(filter(None, sentences)),
        tables=[Table(frame, visible_rows=200)],
        notes=[*notes, f"Not varied: {', '.join(common)}."] if common else notes,
    )


def _format_measure(row: pd.Series, measure: str) -> str | None:
    value, std_error = row[measure], row[f"{measure}_error"]
    if pd.isna(value):
        return None
    if measure in FRACTION_MEASURES:
        return f"{value:.1%} ± {format_number(100 * std_error, 2)}"
    return f"{value:.2f} ± {format_number(std_error, 2)}"


def _describe_scenario(rows: pd.DataFrame, differences: pd.DataFrame, level: float) -> str:
    """Name the analyses that make too many false calls, and any that the paired tests favour."""
    margins = compute_normal_critical_value(level) * rows["false_calls_error"]
    clauses = []
    if liberal := rows["analysis"][rows["false_calls"] - margins > 1 - level].tolist():
        names = format_list([f"'{name}'" for name in liberal])
        clauses.append(f"false calls exceed {format_percent(1 - level)} for {names}")
    if rows["power"].count() > 1:
        leader = _find_leader(differences, "power", 1, rows["power"].count())
        clauses.append(
            f"'{leader}' has the most power" if leader else "no analysis is shown to lead in power"
        )
    if rows["rmse"].count() > 1:
        leader = _find_leader(differences, "squared_error", -1, rows["rmse"].count())
        # RMSE omits failed runs, so an analysis could lower it by failing on the difficult ones.
        failed_counts = rows.dropna(subset="rmse").set_index("analysis")["failed"]
        if leader and failed_counts[leader] == failed_counts.min():
            clauses.append(f"'{leader}' is the most accurate")
        else:
            clauses.append("no analysis is shown to lead in accuracy")
    return f"In '{rows['scenario'].iloc[0]}', {'; '.join(clauses)}." if clauses else ""


def _find_leader(
    differences: pd.DataFrame, measure: str, sign: int, analysis_count: int
) -> str | None:
    """Return the analysis whose `sign` × `measure` is significantly above every other's, if any."""
    tests = differences[differences["measure"] == measure]
    winners = tests["analysis"].where(sign * tests["difference"] > 0, tests["against"])
    win_counts = winners[tests["exceeds_chance"]].value_counts()
    return next(iter(win_counts.index[win_counts == analysis_count - 1]), None)
