"""One experiment, written in every layout, gives the same wells and blocks or else a question."""

import itertools

import numpy as np
import pandas as pd

import synkit
from synkit import InputError

DRUG_NAMES = ["erlotinib", "BG", "COL", "5-FU", "PC", "MK-1775", "β-lapachone", "NC", "AZD 6244"]
LABEL_NAMES = ["cell_line", "Patient", "medium", "host", "oxygen", "group"]
LABEL_SETS = [["HeLa", "MCF7", "A549"], ["wt", "ko"], ["K7", "M2"], ["low", "high"], ["only"]]
RESPONSE_NAMES = ["viability", "Viability (%)", "RLU", "response", "% survival"]


def generate_experiment(rng):
    """Return a row for each well, with the columns label, replicate, dose1, dose2 and response."""
    labels = LABEL_SETS[rng.integers(len(LABEL_SETS))]
    series = [
        [0, *np.round(rng.choice([0.01, 0.5, 10]) * 3.0 ** np.arange(rng.integers(3, 7)), 4)]
        for _ in range(2)
    ]
    rows = itertools.product(labels, range(1, rng.integers(2, 5)), *series)
    wells = pd.DataFrame(rows, columns=["label", "replicate", "dose1", "dose2"])
    viability = 100 / (1 + wells["dose1"] / series[0][2]) / (1 + wells["dose2"] / series[1][2])
    return wells.assign(response=(viability + rng.normal(0, 2, len(wells))).round(2))


def build_long_table(wells, names):
    return wells.assign(drug1=names["drugs"][0], drug2=names["drugs"][1], unit=names["unit"])


def build_drug_columns(wells, names):
    headings = [f"{drug} ({names['unit']})" for drug in names["drugs"]]
    headings = names["drugs"] if names["unit"] == "nM" else headings
    return wells.rename(columns=dict(zip(["dose1", "dose2"], headings, strict=True)))


def build_replicate_columns(wells, names):
    table = wells.pivot(index=["label", "dose1", "dose2"], columns="replicate", values="response")
    return build_long_table(table.add_prefix(f"{names['response']} rep ").reset_index(), names)


def build_treatment_labels(wells, names):
    def format_treatment(doses):
        pairs = zip(names["drugs"], doses, strict=True)
        return " + ".join(f"{drug} {dose:g} {names['unit']}" for drug, dose in pairs if dose)

    treatments = [format_treatment(row) or "DMSO" for row in wells[["dose1", "dose2"]].to_numpy()]
    return wells.drop(columns=["dose1", "dose2"]).assign(treatment=treatments)


def add_extra_columns(table, rng):
    extras = {
        "seeded": rng.integers(40, 130, len(table)),
        "temperature": rng.normal(37, 0.3, len(table)).round(2),
        "operator": "AB",
        "notes": np.where(rng.random(len(table)) < 0.05, "bubble?", ""),
    }
    table = table.assign(**{name: cells for name, cells in extras.items() if rng.random() < 0.4})
    return table.sample(frac=1, random_state=rng)


def write_text(path, frames, rng):
    """Write (title, table) pairs with a random separator, decimal mark and encoding."""
    separator, decimal = [(",", "."), (";", ","), ("\t", "."), ("\t", ",")][rng.integers(4)]
    parts = (f"{t}{f.to_csv(sep=separator, decimal=decimal, index=False)}" for t, f in frames)
    encoding = ["utf-8", "utf-8-sig", "utf-16"][rng.integers(3)]
    (path := path.with_suffix(".csv")).write_text("\n".join(parts), encoding)
    return path


def write_layouts(wells, rng, directory):
    """Yield each layout's path, and the drugs' names."""
    names = {
        "drugs": tuple(rng.choice(DRUG_NAMES, 2, replace=False).tolist()),
        "unit": rng.choice(["nM", "µM", "ug/mL"]),
        "label": rng.choice(LABEL_NAMES),
        "response": rng.choice(RESPONSE_NAMES),
    }
    for build in (
        build_long_table,
        build_drug_columns,
        build_replicate_columns,
        build_treatment_labels,
    ):
        table = add_extra_columns(build(wells, names), rng)
        title = rng.choice(["", "Synergy screen\n\n"])
        yield (
            write_text(directory / build.__name__, [(title, table.rename(columns=names))], rng),
            names["drugs"],
        )
    with pd.ExcelWriter(path := directory / "sheets.xlsx", engine="xlsxwriter") as writer:
        for label, table in build_long_table(wells, names).groupby("label"):
            table.drop(columns="label").rename(columns=names).to_excel(
                writer, sheet_name=label, index=False
            )
    yield path, names["drugs"]
    corner = " \\ ".join(f"{drug} ({names['unit']})" for drug in names["drugs"])
    template = rng.choice(["{0} rep {1}\n", f"{names['label']}: {{0}}\nReplicate {{1}}\n"])
    matrices = [
        (
            template.format(*key),
            table.pivot(index="dose1", columns="dose2", values="response").reset_index(
                names=corner
            ),
        )
        for key, table in wells.groupby(["label", "replicate"])
    ]
    yield write_text(directory / "matrices", matrices, rng), names["drugs"]


def collect_wells(experiment, drugs):
    """Return the sorted doses and response of each group of blocks that would be pooled."""
    groups = {}
    for block in experiment.blocks:
        doses = block.doses[:, [block.drugs.index(drug) for drug in drugs]]
        rows = np.column_stack([doses, block.response]).tolist()
        groups.setdefault((block.sample, block.condition, block.series), []).extend(rows)
    return sorted(map(sorted, groups.values()))


def check_seeds(seeds, directory):
    """Return the questions that were asked, and the number of files."""
    questions, file_count = [], 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        wells = generate_experiment(rng)
        groups = wells.groupby("label")[["dose1", "dose2", "response"]]
        expected = sorted(sorted(table.to_numpy().tolist()) for _, table in groups)
        for path, drugs in write_layouts(wells, rng, directory):
            file_count += 1
            try:
                experiment = synkit.read(path)
            except InputError as error:
                questions.append(f"seed {seed}: {error}")
                continue
            case = f"seed {seed}, {path.name}"
            assert {frozenset(b.drugs) for b in experiment.blocks} == {frozenset(drugs)}, case
            assert collect_wells(experiment, drugs) == expected, case
            assert experiment.excluded_wells.empty, case
    return questions, file_count


def test_every_layout_gives_the_same_wells_or_rarely_a_question(tmp_path):
    questions, file_count = check_seeds(range(10), tmp_path)
    assert len(questions) < 0.05 * file_count, questions
