"""Upgrades of ``result.json`` from released formats. They use JSON alone, and never a plugin."""

from typing import Any

_FORMAT_1_DEFINES = {
    "anchored": {"band": True, "test": True, "transformed": False, "headline": {}},
    "kong-lee": {
        "band": False,
        "test": False,
        "transformed": True,
        "headline": {"smoothing": "λ", "sigma": "σ"},
    },
}
"""How the two methods of synkit 0.1.0 differed. Format 1 saved only the method's name."""

_FORMAT_1_CITATION = (
    "Kong M, Lee JJ (2008). A semiparametric response surface model for assessing drug "
    "interaction. Biometrics 64:396-405. doi:10.1111/j.1541-0420.2007.00882.x"
)


def migrate_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Return the format 2 equivalent of a `document` that synkit 0.1.0 wrote.

    The CSV files need no upgrade: the columns that they lack are optional in format 2.
    """
    name = document["settings"]["method"]
    if name not in _FORMAT_1_DEFINES:
        raise ValueError(f"format 1 has no method {name!r}")
    common_defines = {"surface": True, "parameters": [], "ratios": [], "index": None}
    method = {
        "defines": common_defines | _FORMAT_1_DEFINES[name],
        "paragraph": f"The method '{name}' was used, as the manual of that version describes it.",
        "citations": [_FORMAT_1_CITATION],
    }
    added_metadata = {"readings_notes": [], "killed": 0, "tokens": [], "time_zero": 0, "spare": 0}
    added_block_keys: dict[str, Any] = {
        "plate_names": [],
        **dict.fromkeys(("plate_codes", "positions", "plate_shape", "totals"), None),
        **dict.fromkeys(("condition", "series", "experiment"), ""),
    }
    # An entry of the document is never replaced, so that an invalid one is reported.
    return {"method": method, **document} | {
        "format_version": 2,
        "statement": {**added_metadata, **document["statement"]},
        "blocks": [{**added_block_keys, **block} for block in document["blocks"]],
    }


def migrate_format_2(document: dict[str, Any]) -> dict[str, Any]:
    """Return the format 3 equivalent of a `document` that synkit 0.2.0 wrote."""
    return {"import_record": None, **document} | {"format_version": 3}
