import pytest

from tests.support.requirements import skip_unless


@pytest.mark.parametrize(
    ("ci_value", "outcome"), [("true", pytest.fail.Exception), ("", pytest.skip.Exception)]
)
def test_missing_requirement_fails_in_ci_and_skips_elsewhere(monkeypatch, ci_value, outcome):
    monkeypatch.setenv("CI", ci_value)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception)) as raised:
        skip_unless(False, "no browser")
    assert raised.type is outcome
