"""Rewrites what the manual shows from the manual's own code: ``python -m tests.refresh_manual``.

| In a page | Is filled with |
|---|---|
| lines under a ``$ synkit`` command | its output; as many paragraphs, if they end in ``...`` |
| an ``output`` block after a ``python`` block | what that prints |
| pictures right after a ``python`` block | the figures of its bare expressions, in order |

docs/references.md is written from synkit/runtime/citations.py.
"""

import ast
import contextlib
import io
import re
import shlex
import sys
import tempfile
import unicodedata

from click.testing import CliRunner
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

import synkit
from synkit.cli.main import cli
from synkit.runtime import citations
from tests.manual import CURRENT, ROOT

REFRESHED = ["gallery.md", "tutorial.md"]
REFERENCES = ROOT / "docs" / "references.md"
DPI = 100
ELLIPSIS_LINE = "\n...\n"

_EXAMPLE = re.compile(
    r"^```(?P<language>python|console)\n(?P<code>.*?)^```\n"
    r"(?P<output>\n```output\n.*?^```\n)?(?P<pictures>\n(?:!\[[^\n]*\n)+)?",
    re.MULTILINE | re.DOTALL,
)
_COMMAND = re.compile(r"^(\$ synkit ((?:.*\\\n)*.*)\n)((?:(?!\$ ).*\n)*)", re.MULTILINE)
_PICTURE = re.compile(r"\]\(([^)]+)\)$", re.MULTILINE)


def run_page(page):
    """Run a page in the working directory. Return its refreshed text, and its figures by path."""
    synkit.write_examples(".")
    namespace, figures_by_path = {"__name__": "__main__"}, {}

    def run(example):
        code, output, pictures = example["code"], "", example["pictures"] or ""
        if example["language"] == "console":
            code = _COMMAND.sub(_run_command, code)
        else:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                figures = _run_python(code, page.name, namespace)
            if example["output"]:
                output = f"\n```output\n{_strip_line_ends(printed.getvalue())}```\n"
            if pictures and figures:
                paths = [page.parent / path for path in _PICTURE.findall(pictures)]
                figures_by_path.update(zip(paths, figures, strict=True))
        return f"```{example['language']}\n{code}```\n{output}{pictures}"

    return _EXAMPLE.sub(run, page.read_text("utf-8")), figures_by_path


def _run_command(match):
    command, arguments, documented = match.groups()
    words = shlex.split(arguments.replace("\\\n", " "), comments=True)
    result = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert result.exit_code == 0, command + result.output
    if not documented.strip():
        return command + documented
    printed = _strip_line_ends(result.stdout)
    if documented.endswith(ELLIPSIS_LINE):
        paragraphs = printed.split("\n\n")[: documented.count("\n\n") + 1]
        printed = "\n\n".join(paragraphs).rstrip() + ELLIPSIS_LINE
    return command + printed


def _run_python(code, filename, namespace):
    """Run a block as a notebook would. Return the figures of its bare expressions."""
    figures = []
    for statement in ast.parse(code).body:
        if not isinstance(statement, ast.Expr):
            exec(compile(ast.Module([statement], []), filename, "exec"), namespace)
            continue
        value = eval(compile(ast.Expression(statement.value), filename, "eval"), namespace)
        if isinstance(value, Axes | Figure) and value.figure not in figures:
            figures.append(value.figure)
    return figures


def _strip_line_ends(text):
    return "".join(line.rstrip() + "\n" for line in text.splitlines())


def save_picture(figure, path):
    """Save in full colour: a palette would tint the pale shades, whose hue gives the sign."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI)
    Image.open(buffer).convert("RGB").save(path, optimize=True)


def list_publications():
    """Return every citation, sorted by author."""
    entries = [text for name, text in vars(citations).items() if name.isupper()]
    return sorted(entries, key=lambda text: re.sub(r"[^\w ]", "", strip_accents(text)).lower())


def strip_accents(text):
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def build_references_page():
    """Return the page's existing introduction, followed by the current list."""
    introduction = REFERENCES.read_text("utf-8").split("\n- ")[0]
    items = "".join(f"- {text}\n" for text in list_publications())
    return introduction + "\n" + re.sub(r"doi:(\S+)", r"[doi:\1](<https://doi.org/\1>)", items)


def refresh_page(page):
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        text, figures_by_path = run_page(page)
    page.write_text(text, "utf-8", newline="\n")
    for path, figure in figures_by_path.items():
        save_picture(figure, path)


if __name__ == "__main__":
    REFERENCES.write_text(build_references_page(), "utf-8", newline="\n")
    for name in sys.argv[1:] or REFRESHED:
        refresh_page(CURRENT[name])
