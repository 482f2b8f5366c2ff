"""A study and a table accept the same units."""

import pandas as pd
import pytest

from synkit import Drug
from synkit.io.doses import read_doses


@pytest.mark.parametrize("unit", ["uM", "µM", "μM", "micromolar", "umol/L", "µmol / l"])
def test_study_and_table_accept_each_spelling_of_micromolar(unit):
    assert Drug("A", (0, 1), unit="nM", stock=f"2.5 {unit}").stock_dose == 2500
    assert read_doses(pd.DataFrame({f"A ({unit})": [2.5]}), ["A"], ["nM"]) == 2500
