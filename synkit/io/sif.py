"""The simple interaction format: lines of source, relation and targets."""

import csv
import re
from pathlib import Path

from synkit.models.network import Edge, Network, Sign
from synkit.runtime.errors import InputError, warn

_ACTIVATES = re.compile(
    r"\+?1([.,]0*)?(e\+?0+)?|\+|-*>|=>|→|pos(itive)?|(activat|stimulat|induc|promot|increas|upregulat)(?!.*by$).*"
)
_INHIBITS = re.compile(
    r"-1([.,]0*)?(e\+?0+)?|-|-*\||⊣|neg(ative)?"
    r"|(inhibit|repress|suppress|inactivat|deactivat|block|decreas|downregulat)(?!.*by$).*"
)
_SOURCE_HEADING = re.compile(r"(source|from|regulator|node ?[1a]).*")
_TARGET_HEADING = re.compile(r"target|node|\d|[ab]$")
_AND_GATE = re.compile(r"and\d+", re.IGNORECASE)
_WEIGHT = re.compile(r"[+−-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?%?|na|nan", re.IGNORECASE)
_MAX_LINE_LENGTH = 100_000
_DELIMITERS = "\t;, "


def read_sif(path: Path) -> Network:
    """Read a SIF file. A node named ``and1``, ``and2``... needs all of its activators."""
    lines = {
        number: _strip_comment(line.strip())
        for number, line in enumerate(_read_text(path).split("\n"), start=1)
        if line.strip(_DELIMITERS) and not line.lstrip('" \t').startswith("#")
    }
    if long_line_numbers := [
        number for number, line in lines.items() if len(line) > _MAX_LINE_LENGTH
    ]:
        raise InputError(
            f"{path}, line {long_line_numbers[0]} is too long for SIF. Put one relation on a line."
        )
    rows = max(
        (_split_lines(lines, delimiter) for delimiter in _DELIMITERS), key=_count_signed_rows
    )
    rows = {number: _resplit_relation(cells) for number, cells in rows.items()}
    if not _count_signed_rows(rows):
        raise InputError(
            f"{path} has no signed relation. Each line of a SIF file is a source, a relation and "
            "a target, such as 'AKT -| BAD'. Write relations as 1 and -1, -> and -|, or "
            "activates and inhibits."
        )
    nodes: set[str] = set()
    edges = []
    for number, cells in _drop_weights(path, _drop_header(rows)).items():
        if len(cells) in {0, 2}:
            raise InputError(
                f"{path}, line {number}: {lines[number]!r} lacks a source, a relation or a "
                "target. Give all three, such as 'AKT -| BAD'."
            )
        nodes.update([cells[0], *cells[2:]])
        for target in cells[2:]:
            if re.fullmatch(r"[+-]?\d*[.,]\d+|-\d+", target) or target in {"->", "-|"}:
                raise InputError(
                    f"{path}, line {number}: {target!r} is not a node's name. Everything after "
                    "the relation is a target: keep only source, relation and targets, in order."
                )
            sign = _parse_sign(cells[1])
            if sign is Sign.ACTIVATES and _AND_GATE.fullmatch(target):
                sign = Sign.REQUIRED
            edges.append(Edge(cells[0], target, sign, cells[1]))
    return Network(nodes, edges)


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def _strip_comment(line: str) -> str:
    code = re.split(r"\s#", line, maxsplit=1)[0]
    return code if len(_tokenize(code)) != 1 or line[len(code) :].split()[:1] == ["#"] else line


def _tokenize(text: str) -> list[str]:
    return re.sub(r"[;,]", " ", re.sub(r"(?<!-)(-+[>|])", r" \1 ", text)).split()


def _resplit_relation(cells: list[str]) -> list[str]:
    """Split a relation that lacks the file's delimiter, such as ``A->B``, into its cells."""
    tokens = _tokenize(" ".join(cells)) if len(cells) < 3 else []
    is_single_node = len(tokens) == 2 and tokens[1].isdigit()  # such as "caspase 1"
    return tokens if len(tokens) > 1 and _parse_sign(tokens[1]) and not is_single_node else cells


def _split_lines(lines: dict[int, str], delimiter: str) -> dict[int, list[str]]:
    rows = {}
    for number, line in lines.items():
        line = line.strip(delimiter + " ")
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        rows[number] = [cell.strip() for cell in cells if cell.strip()]
    return rows


def _count_signed_rows(rows: dict[int, list[str]]) -> int:
    return sum(len(cells) > 2 and bool(_parse_sign(cells[1])) for cells in rows.values())


def _drop_header(rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """Drop a header that precedes the first signed relation, and the rows above it.

    Further named columns, such as weights or references, are dropped too.
    """
    for number, cells in rows.items():
        if len(cells) > 2 and _parse_sign(cells[1]):
            break
        if len(cells) > 2 and _SOURCE_HEADING.fullmatch(cells[0].casefold()):
            has_metadata = len(cells) > 3 and not _TARGET_HEADING.match(cells[3].casefold())
            width = 3 if has_metadata else None
            return {n: row[:width] for n, row in rows.items() if n > number}
    return rows


def _drop_weights(path: Path, rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """Drop the numbers that follow a relation's targets, unless they are gene identifiers.

    If node names are numeric, as Entrez IDs are, only a complete fourth column holds weights.
    """
    relations = [cells for cells in rows.values() if len(cells) > 2]
    numeric_names = {name for cells in relations for name in (cells[0], cells[2]) if name.isdigit()}
    is_rectangular = len(relations) > 1 and len({len(cells) for cells in relations}) == 1
    trimmed, weighted_lines = {}, []
    for number, cells in rows.items():
        end = len(cells)
        while end > 3 and _WEIGHT.fullmatch(cell := cells[end - 1]):
            if cell.isdigit() and numeric_names and not (is_rectangular and len(cells) == 4):
                break
            if cell[0] in "-−" and _parse_sign(cells[1]) is Sign.ACTIVATES:
                raise InputError(
                    f"{path}, line {number}: the relation {cells[1]!r} activates, but its weight "
                    f"is {cell}. Give the sign in the relation, such as 'AKT -| BAD'."
                )
            end -= 1
        trimmed[number] = cells[:end]
        if end < len(cells):
            weighted_lines.append(number)
    if weighted_lines:
        warn(
            f"{path}: the numbers after the targets, from line {weighted_lines[0]} on, were taken "
            "for weights and are not used. All edges have one strength."
        )
    return trimmed


def _parse_sign(relation: str) -> Sign:
    word = re.sub(r"(?<=[a-z])[-_ ]", "", relation.casefold())
    word = word.replace("−", "-").replace("–", "-").lstrip("'")
    if _ACTIVATES.fullmatch(word):
        return Sign.ACTIVATES
    return Sign.INHIBITS if _INHIBITS.fullmatch(word) else Sign.NONE
