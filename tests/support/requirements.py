"""Optional requirements of tests: a browser, the example plugins and third-party data."""

import os

import pytest


def skip_unless(condition, reason):
    """Skip the test if `condition` is false, or fail it in CI, which must run every test."""
    if condition:
        return
    if os.environ.get("CI"):
        pytest.fail(f"A test cannot run in CI: {reason}", pytrace=False)
    pytest.skip(reason)
