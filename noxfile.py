"""The project's checks, each in a fresh environment. `nox` runs lint, tests and docs."""

import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["lint", "tests", "docs"]
nox.options.default_venv_backend = "uv"

PYTHON = Path(".python-version").read_text("utf-8").strip()
NEWEST_PYTHON = "3.15"
"""orjson has no wheel for it, so installing there needs a Rust compiler."""

PLUGINS = sorted(str(path.parent) for path in Path("plugins").glob("*/pyproject.toml"))
TESTS_OF_COMPILED_CODE = [
    "tests/builtin",
    "tests/design",
    "tests/gp/test_trackers.py",
    "tests/sensitivity/test_cell.py",
]

# Without cached bytecode, each of the many subprocesses would compile pandas and numba afresh.
WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}


def run_tests(session: nox.Session, *options: str, **variables: str) -> None:
    # numba's cache does not notice a change in another file, so every run compiles afresh.
    cache = Path(session.create_tmp()).resolve() / "numba"
    env = {"NUMBA_CACHE_DIR": str(cache), "OPENBLAS_NUM_THREADS": "1", **WITH_BYTECODE}
    # `worksteal` keeps a module's tests on one worker, so its fixtures are seldom built twice.
    workers = ["-n", "auto", "--dist", "worksteal"]
    session.run("pytest", *workers, *options, *session.posargs, env=env | variables)


def run_demo(session: nox.Session) -> None:
    """Run outside the checkout, so that only the installed files are found."""
    with tempfile.TemporaryDirectory() as directory, session.chdir(directory):
        session.run("synkit", "demo", env=WITH_BYTECODE)


@nox.session(python=PYTHON)
def lint(session: nox.Session) -> None:
    """Style, types and the import layers."""
    session.install("-e", ".[lint]")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session(python=PYTHON)
def tests(session: nox.Session) -> None:
    """The test suite, with the example plugins installed."""
    session.install("-e", ".[test]", *PLUGINS)
    run_tests(session)


@nox.session(python=PYTHON)
def coverage(session: nox.Session) -> None:
    """Line and branch coverage. Compiled routines are traced by their own tests, with the JIT off.

    The other tests keep the JIT: in plain Python, one ten-drug design takes too long.
    """
    session.install("-e", ".[test]", *PLUGINS)
    measure = ["--cov=synkit", "--cov-branch", "--cov-report="]
    run_tests(session, *measure)
    run_tests(session, *measure, "--cov-append", *TESTS_OF_COMPILED_CODE, NUMBA_DISABLE_JIT="1")
    session.run("coverage", "report", "--show-missing", "--skip-covered")


@nox.session(python=PYTHON)
def docs(session: nox.Session) -> None:
    """Build the manual into docs/_build."""
    session.install("-e", ".[docs]")
    session.run("sphinx-build", "-q", "-W", "docs", "docs/_build")


@nox.session(python=NEWEST_PYTHON)
def demo(session: nox.Session) -> None:
    """The demo on the newest Python."""
    session.install(".")
    run_demo(session)


@nox.session(python=PYTHON)
@nox.parametrize("source", ["wheel", "git"])
def install(session: nox.Session, source: str) -> None:
    """Install from a wheel or from a git URL, and run the demo."""
    session.install("." if source == "wheel" else f"git+{Path.cwd().as_uri()}")
    run_demo(session)


@nox.session(python=PYTHON)
def benchmarks(session: nox.Session) -> None:
    """Every benchmark, or those named after `--`. uv gives each peer a separate environment."""
    session.install("-e", ".[kgml]", "uv")
    session.run("python", "-m", "benchmarks", *session.posargs, env=WITH_BYTECODE)
