import pytest

import synkit
from synkit.simulation.power import repeats, search


@pytest.fixture(scope="module", autouse=True)
def _reduce_trial_counts():
    """Reduce the trial counts about tenfold. The benchmark uses the full counts."""
    with pytest.MonkeyPatch.context() as patch:
        for name, count in {"PILOT": 12, "SCREENING": 16, "STAGE": 40, "FINAL": 80}.items():
            patch.setattr(search, f"{name}_TRIAL_COUNT", count)
        patch.setattr(repeats, "PILOT_TRIAL_COUNT", 4)
        patch.setattr(repeats, "FINAL_TRIAL_COUNT", 20)
        yield


@pytest.fixture(scope="module")
def make_study():
    def build_study(ic50s=(1.0, 40.0), **options):
        drugs = [
            synkit.Drug(name, [0, *(ic50 * 2.0**step for step in range(-4, 5))], "uM", ic50=ic50)
            for name, ic50 in zip("ABCD", ic50s, strict=False)
        ]
        return synkit.Study(drugs, **options)

    return build_study
