"""The conformance suite: the invariants that each kind of plugin must satisfy.

``synkit plugins check`` runs `check_plugin`, and its output calls the invariants "laws". Under
pytest, each can be a separate test::

    @pytest.mark.parametrize("check", checks(MyKernel()), ids=str)
    def test_conforms(check):
        check()
"""

from synkit.testing.suite import Check, Conformance, check_plugin, checks

__all__ = ["Check", "Conformance", "check_plugin", "checks"]
