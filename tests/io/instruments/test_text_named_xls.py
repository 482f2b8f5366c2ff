"""A text export whose name ends in .xls."""

import synkit
from tests.support.paths import ROOT


def test_softmax_text_is_read():
    directory = ROOT / "tests" / "data" / "faulty_plates"
    result = synkit.analyze(directory / "map.csv", readings=directory / "softmax_text.xls")
    assert result.summary["verdict"].tolist() == ["additive"]
