"""The names that the field gives its columns, and the words that it writes in them."""

import functools
import re

import attrs

from synkit.io.cells.numbers import is_number
from synkit.io.cells.text import fold, key
from synkit.models.units import is_unit, parse_unit


class Role:
    """What a well is for. Plain integers, since NumPy is slow to compare with an enum."""

    UNKNOWN = 0
    TREATED = 1
    CONTROL = 2
    BLANK = 3
    POSITIVE = 4
    UNUSED = 5
    START = 6
    """Read at time 0, when the drugs were added."""


_CONTROL = "(?:control|ctrl|ctl|con)"
_START = f"(?:t|time|day)(?:0|zero){_CONTROL}?|tz"
_ROLES = {
    Role.TREATED: "|combination|combo|single|singledrug|singleagent|mono|monotherapy|treated"
    "|treatment|sample|test|drug|compound",
    Role.CONTROL: f"{_CONTROL}|(?:negative|neg|vehicle|dmso|untreated|solvent){_CONTROL}?"
    "|nc|veh|nodrug|water|h2o|pbs|mock|cellsonly",
    Role.BLANK: "blank|blk|background|bkg|bg|(?:medium|media)(?:only|blank)?|nocells?",
    Role.POSITIVE: f"(?:positive|pos|kill){_CONTROL}?|pc",
    Role.UNUSED: "empty|unused|excluded?",
    Role.START: _START,
}

SUMMARIES = "total", "totals", "grand total", "sum", "mean", "average"
"""What starts a row that sums up the others."""

SWITCHES = {
    **dict.fromkeys(("yes", "y", "true", "+", "present", "with"), 1),
    **dict.fromkeys(("no", "n", "false", "-", "absent", "without"), 0),
}

_AMOUNT = re.compile(r"(.*\d)\s*([^\d\s.,]+)")
_ID = "(?:id|name|no|nr|number|index)?"
_DRUG = "(?:drug|compound|cpd|cmpd|agent|treatment|inhibitor|gnumber)"
_DOSE = "(?:concentration|conc|dosage|dose)s?"
_SLOT = r"(\d{1,2}|[a-hx-z]|r|row|col|column|anchor|library)"
_FALLS = "viab|surviv|growth|alive|^live$|proliferation|unaffected|ofcontrol|ofctrl"
_RISES = "inhib|death|dead|kill|mortal|lethal|cytotox|inh$|apopto|(?<!un)affected"
_RAW = (
    r"(?:raw|mean)?(?:raw|signal|lum|luminescence|fluorescence|absorbance|abs|od|rlu|rfu|ctg"
    r"|intensity|(?:cell)?counts?|readings?|cpm)(?:value|signal|data|\d{3}(?:nm)?)?"
)
_INSTRUMENT = r"raw|signal|luminescence|fluorescence|absorbance|rlu|rfu|od\d*"
_COUNTED = (
    "(?:n|no|num|number)?(?:dead|deaths|killed|affected|alive|live|survivors|survived)(?:count)?"
)
_RATES = "viability|survival|mortality|inhibition|response|effect"
_RELATIVE = "(?:^rel(?!ative)|relative)(?!light|lum|fluor)|^norm|normali|ofcontrol|ofctrl"
_REPLICATE = "(?:replicate|repl|rep|repeat)"
_STATISTIC = (
    r"\b(?:sd|se|sem|std|stdev|stderr|err|error|cv|var|ci|lower|upper|fit|fitted|ref)\b|expected"
)

# The first pattern that matches a column's name, without case or punctuation, gives its kind.
_KINDS = {
    "unit": f"{_DRUG}?(?:{_DOSE})?units?{_SLOT}?|{_DRUG}?{_SLOT}(?:{_DOSE})?units?"
    f"|{_DRUG}?{_DOSE}{_SLOT}units?",
    "dose": rf"{_DRUG}?{_DOSE}(?:of)?{_DRUG}?{_SLOT}?|{_DRUG}?{_SLOT}{_DOSE}|[dxc](\d\d?)",
    "drug": f"{_DRUG}(?:name)?{_SLOT}?(?:name)?|(row|col|column){_DRUG}|(anchor|library)(?:name)?",
    "drug id": f"{_DRUG}id{_SLOT}?|{_DRUG}{_SLOT}id|nsc(\\d)",
    "block": f"block{_ID}|pair(?:index|id)|matrixid|drugpairid",
    "sample": "cell(?:l?ines?)?(?:id|name)?|celltype|clid",
    "specimen": f"(?:sample|patient|donor|strain|organoid|isolate|subject|clone|line)"
    f"(?:{_ID}|code)",
    "start": f"(?:{_RAW})?(?:{_START})(?:{_RAW}|value)?",
    "background": "(?:background|blank)(?:value|signal)?",
    "time": "(?:treatment|exposure|incubation)?(?:time(?:point)?|duration)"
    "(?:h|hr|hrs|hours|d|days|min)?|hours?|days?",
    "condition": "genotype|condition",
    "experiment": f"(?:experiment|exper|expt|exp)(?:{_ID}|num|day|run)"
    f"|(?:bio|biol|biological|independent){_REPLICATE}{_ID}",
    "repeat": f"(?:repeat|run|round|passage|trial){_ID}",
    "total": "(?:n|no|num|number)?(?:total|tested|exposed)(?:n|no|num|number|count|cells)?",
    "batch": f"(?:batch|study|assay|screen){_ID}",
    "mean": "mean|average|avg",
    "date": "(?:expt?|experiment|assay|test|run)?date",
    "plate": f"(?:plate|tray)(?:{_ID}|barcode)|barcode",
    "well": f"well(?:{_ID}|position|pos|address)|position",
    "row": "(?:plate|well)?row",
    "column": "(?:plate|well)?col(?:umn)?",
    "role": "role|well(?:role|type)|(?:sample|control)?type|content",
    "exclude": "excluded?|omit(?:ted)?|discard(?:ed)?|reject(?:ed)?|included?|keep",
    "replicate": f"(?:tech|technical)?(?:{_REPLICATE}|replica|duplicate|triplicate){_ID}",
    "other": rf"(?:ray|combo|combination){_ID}|id|index|idx|no|n|obs|order|unnamed\d+"
    "|notes?|comments?|ratio|flag|outlier|edge|qc",
}
_RESPONSE = (
    "(?:percent|pct|rel|relative|norm|normali[sz]ed|mean)?"
    "(?:responses?|resp|effect|readout|value|measurement|measured|observed|result|activity|fa|fu)"
    "(?:percent|pct|value)?"
)
_GROWTH_RATE = "gr(?:values?)?|(?:normali[sz]ed)?growthrateinhibition(?:values?)?"
_LOGARITHM = re.compile(
    r"(?i)(?:[-−]\s*|neg[\W_]*)?(?<![^\W_])(?:log(?:10|2)?|ln)(?:(?![^\W_])|(?=conc|dose))[\s_]*"
)
_REPEAT_LABEL = re.compile(
    r"(?i)(?<![^\W_])(?:(?:bio\w*?[\W_]*)?(?:replicate|repl?|repeat)|experiment|expt?|bio|run|round"
    r"|trial|batch|passage|plate|sheet|tabelle|feuil|hoja|[rn])(?:[\W_]*\d+|[\W_]+[a-h])(?![^\W_])"
    r"|\d{4}[-_.]?\d\d[-_.]?\d\d|\d\d?[-_./]\d\d?[-_./]\d{2,4}"
)


def split_repeat_label(text: str) -> tuple[str, str]:
    """Split a label such as "HeLa rep 2" into what was tested and which repeat it is, or ""."""
    stem = " ".join(_REPEAT_LABEL.sub(" ", text).split()).strip(" _-,:()")
    return stem, " ".join(_REPEAT_LABEL.findall(text))


@functools.lru_cache(maxsize=4096)
def role_of(text: str) -> int:
    word = key(text)
    return next((role for role, words in _ROLES.items() if re.fullmatch(words, word)), Role.UNKNOWN)


def split_dose(cell: object) -> tuple[object, str]:
    """A cell as its number and its unit: "10 nM" is 10 and nM, and "DMSO" is 0."""
    if not isinstance(cell, str):
        return cell, ""
    if (found := _AMOUNT.fullmatch(cell.strip())) and is_unit(found[2]):
        return found[1], found[2]
    is_vehicle = cell[:1].isalpha() and role_of(cell) == Role.CONTROL
    return (0 if is_vehicle else cell), ""


def is_dose(cell: object) -> bool:
    return is_number(cell) or is_number(split_dose(cell)[0])


@attrs.frozen
class Heading:
    """What a column's name says about it."""

    kind: str = ""
    slot: str = ""
    """Which drug of a combination it belongs to, or which replicate it is."""

    stem: str = ""
    """The name without its unit, which may be a drug's name."""

    unit: str = ""
    family: str = ""
    """For a response: what its name shares with those of its replicates."""

    is_logarithm: bool = False
    """Whether a possible dose column is named like "log10 conc". The rest describes "conc"."""


@functools.lru_cache(maxsize=4096)
def heading(name: str) -> Heading:
    if (linear_name := _LOGARITHM.sub("", name).strip(" _")) != name.strip(" _"):
        linear = heading(re.sub(r"^[(\[](.*)[)\]]$", r"\1", linear_name))
        if linear.stem and linear.kind in ("", "dose", "named dose"):
            return attrs.evolve(linear, is_logarithm=True)
    stem, unit = _split_unit(name)
    word = key(stem)
    is_concentration = parse_unit(unit)[0] in ("molar", "mass")  # as in "COL (nM)", a drug
    for kind, pattern in _KINDS.items():
        if is_concentration and kind not in ("unit", "dose", "drug", "drug id"):
            continue
        if found := re.fullmatch(pattern, word):
            slot = next(filter(None, found.groups()), "")
            return Heading(kind, slot[0] if slot in ("row", "col", "column") else slot, stem, unit)
    words = re.sub(r"[\W_]+", " ", fold(name))
    if re.search(_STATISTIC, words):
        return Heading("statistic", stem=stem, unit=unit)
    if of_drug := re.fullmatch(r"(?i)(.+?)(?:[\W_]+(?:conc|dose))?[\W_]+units?", stem):
        return Heading("unit", slot=key(of_drug[1]), stem=stem)
    named = re.fullmatch(r"(?i)(.+?)[\W_]+conc(?:entration)?\.?|(.+?)[\W_]+dose", stem)
    named = named or re.fullmatch(r"(?i)(?:conc(?:entration)?|dose)[\W_]+(.+)", stem)
    if named:
        return Heading("named dose", stem=next(filter(None, named.groups())), unit=unit)
    if unit in ("", "%") and "inhibitor" not in word and (response := _response(name)):
        return attrs.evolve(response, stem=stem)
    return Heading(stem=stem, unit=unit)


def _response(name: str) -> Heading | None:
    whole = key(name)
    found = re.fullmatch(rf"(.*?){_REPLICATE}?(?<!\d)(\d\d?)", key(_unbracketed(name)))
    word, number = (found[1], found[2]) if found else (key(_unbracketed(name)), "")
    if lettered := re.fullmatch(rf"(.*?){_REPLICATE}([a-h])", word):
        word, number = lettered[1], str("abcdefgh".index(lettered[2]) + 1)
    said = response_name(name)
    is_known = said.readout or said.measure == "signal" or re.fullmatch(_RESPONSE, word)
    if is_known or (not word and re.match(_REPLICATE, whole)):
        return Heading("response", number, family=word)
    if word == "y" or (word == "r" and number):
        return Heading("perhaps response", number, family=word)
    return None


@attrs.frozen
class ResponseName:
    """What the name of a response says about its readings."""

    readout: str = ""
    """Is "viability" if they fall when a drug works, and "inhibition" if they rise."""

    measure: str = ""
    """One of "percent", "fraction", "relative" (either of those), "growth", "count" and "signal".
    The table may add "percent signs", or "usually percent" for a format that prescribes it."""

    says_growth: bool = False


@functools.lru_cache(maxsize=4096)
def response_name(name: str) -> ResponseName:
    whole, words = key(name), re.findall(r"[^\W_]+", fold(name))
    bare = re.sub(rf"{_REPLICATE}[a-h]$|{_REPLICATE}?(?<!\d)\d\d?$", "", key(_unbracketed(name)))
    # The National Cancer Institute's exports spell it so.
    if name == "PERCENTGROWTH" or re.fullmatch(_GROWTH_RATE, bare):
        return ResponseName("viability", "growth")
    readout = ""
    if re.search(_RISES, whole) or bare == "fa":
        readout = "inhibition"
    elif re.search(_FALLS, whole) or bare == "fu":
        readout = "viability"
    measure = ""
    if "%" in name or re.search("percent|pct", whole):
        measure = "percent"
    elif re.search("frac|proportion", whole) or bare in ("fa", "fu"):
        measure = "fraction"
    elif any(re.fullmatch(_INSTRUMENT, word) for word in words) and not re.search(_RELATIVE, whole):
        measure = "signal"
    elif re.fullmatch(_COUNTED, bare):
        measure = "count"
    elif re.fullmatch(_RAW, bare):
        measure = "signal"
    elif re.search(f"{_RELATIVE}|viab|surviv", whole):
        measure = "relative"
    return ResponseName(readout, measure, says_growth="growth" in whole)


def names_a_measure(name: str) -> bool:
    """Whether a whole word of a name is a readout's, as in "n dead" and not in "survivin"."""
    return any(
        re.fullmatch(f"{_COUNTED}|{_RATES}", word) for word in re.split(r"[\W_]", fold(name))
    )


def _unbracketed(name: str) -> str:
    return re.sub(r"\(.*?\)|\[.*?\]", "", name)


def _split_unit(name: str) -> tuple[str, str]:
    """The two parts of "Erlotinib (nM)" or "conc1_uM"."""
    for pattern in (r"(.+?)[\s_]*[(\[]([^()\[\]]+)[)\]]", r"(.+?)[\s_,.]+([^\s_,.]{2,})"):
        if (found := re.fullmatch(pattern, name)) and is_unit(found[2]):
            return found[1], found[2].strip()
    kind = heading(bare).kind if (bare := _unbracketed(name)) != name else ""
    return (bare.strip() if kind in _KINDS else name), ""
