"""The Python reference names everything public, with every parameter documented and typed."""

import inspect
import re

import pytest

import synkit
import synkit.fitting
import synkit.gp
import synkit.plugin
import synkit.testing
from tests.manual import ROOT

MODULES = (synkit, synkit.plots, synkit.plugin, synkit.fitting, synkit.gp, synkit.testing)


def is_from_synkit(value):
    return getattr(value, "__module__", "").startswith("synkit.")


def find_public_functions():
    """Return each public function and method once, by its public name."""
    functions = {}
    for module in MODULES:
        for name in module.__all__:
            value = getattr(module, name)
            members = {name: value}
            if inspect.isclass(value):
                members = {
                    f"{name}.{key}": getattr(value, key) for key in dir(value) if key[0] != "_"
                }
            for key, member in members.items():
                function = getattr(member, "__func__", member)
                if inspect.isfunction(function) and is_from_synkit(function):
                    functions.setdefault(function, (f"{module.__name__}.{key}", member))
    return dict(functions.values())


FUNCTIONS = find_public_functions()


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    missing = [name for name in synkit.__all__ if not re.search(rf"synkit\.{name}\b", reference)]
    assert missing == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_documented_and_typed(name):
    signature, text = inspect.signature(FUNCTIONS[name]), inspect.getdoc(FUNCTIONS[name])
    parameters = {key: value for key, value in signature.parameters.items() if key != "self"}
    assert text
    assert set(re.findall(r"^:param \\?\*?\\?\*?(\w+): +\S", text, re.MULTILINE)) == set(parameters)
    assert [key for key, value in parameters.items() if value.annotation is value.empty] == []
