"""An outlier on a plate is reported by its address."""

import synkit


def test_outlier_is_named_by_well(public_data):
    directory = public_data / "faults" / "import"
    result = synkit.analyze(
        directory / "outlier_map.csv", readings=directory / "outlier_export.csv"
    )
    assert "was set aside (well D9)" in result.summary.to_csv()
