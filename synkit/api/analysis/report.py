"""``synkit.write_report``."""

from os import PathLike
from pathlib import Path

from synkit.api.analysis.load import load
from synkit.io.storage.directory import REPORT_FILE_NAME, check_no_other_results, write_directory


def write_report(
    results: str | PathLike[str], *, block: str | int | None = None, out: str | PathLike[str]
) -> Path:
    """Write the page of a saved analysis, or of one of its blocks, and return the page's path.

    :param results: The directory of a saved analysis.
    :param block: A block of a screen. By default, the page is that of the whole analysis.
    :param out: The output directory. If it is `results`, a block's page is named ``block-N.html``.
    """
    result, name = load(results), REPORT_FILE_NAME
    directory = Path(results) if Path(results).is_dir() else Path(results).parent
    if not (is_beside_results := Path(out).resolve() == directory.resolve()):
        check_no_other_results(Path(out), ())
    html = result.report(block)
    if block is not None and is_beside_results:
        name = f"block-{result.summary['block'].tolist().index(str(block)) + 1}.html"
    write_directory(Path(out), {name: html})
    return Path(out, name)
