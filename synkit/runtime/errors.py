"""The errors and warnings that users see."""

import difflib
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the file, the row or key, the cause and the fix.

    It names an option as a keyword in backquotes, such as `jobs` or `method="anchored"`, and the
    command line shows that as a flag.
    """


class BlockError(InputError):
    """A block that cannot be analysed. A screen skips it, and continues with the others."""


class PluginError(InputError):
    """A plugin could not be found or loaded, or broke its contract."""


class SynkitWarning(UserWarning):
    """A caveat about a result that is still valid."""


def warn(message: str) -> None:
    warnings.warn(message, SynkitWarning, stacklevel=3)


def format_suggestion(word: str, valid_names: Iterable[str]) -> str:
    """Suggest the `valid_names` that are closest to `word`, or list them if none is close."""
    name_by_key = {name.casefold(): name for name in valid_names}
    if close_keys := difflib.get_close_matches(word.casefold(), name_by_key, n=3):
        return f"Did you mean {' or '.join(repr(name_by_key[key]) for key in close_keys)}?"
    names = list(name_by_key.values())
    suffix = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"Choose from {', '.join(names[:12])}{suffix}." if names else "There are none."
