"""The pages whose examples run as tests: the current manual's, and each released manual's."""

import re

from tests.support.paths import ROOT

RELEASED_MANUALS = {
    "0.1.0": ROOT / "tests" / "data" / "release" / "manual",
    "0.2.0": ROOT / "tests" / "data" / "manual_0.2.0",
}
CURRENT = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
PLUGIN_TUTORIAL = "plugin-tutorial.md"
"""It installs a package, so it has a test of its own."""

_BLOCK = re.compile(r"^```(python|console|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ (?:.*\\\n)*.*\n", re.MULTILINE)


def parse_code_blocks(page):
    """Return the language and the text of each code block."""
    return _BLOCK.findall(page.read_text("utf-8"))


def parse_inputs(page):
    """Return the code blocks without the output that follows each console command."""
    return [
        (language, "".join(_COMMAND.findall(code)) if language == "console" else code)
        for language, code in parse_code_blocks(page)
    ]


def select_pages():
    """Return pages by test id, except released ones with whose code a current page begins."""
    selected = {name: page for name, page in CURRENT.items() if parse_code_blocks(page)}
    for version, directory in RELEASED_MANUALS.items():
        for page in sorted(directory.glob("*.md")):
            released = parse_inputs(page)
            current = parse_inputs(CURRENT[page.name]) if page.name in CURRENT else []
            if current[: len(released)] != released:
                selected[f"{version}-{page.name}"] = page
    return selected
