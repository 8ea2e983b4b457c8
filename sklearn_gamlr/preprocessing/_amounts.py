"""Tell amounts that are held as text, such as "1,234.50" or "12 kg", from a factor's levels."""

import re
from collections import Counter

import numpy as np

from ._factor import Factor

AMOUNT = re.compile(
    r"""
    [-+\u2212(<>~\u2264\u2265=\s]*
    (?: [A-Z]{0,2}[$€£¥₹] | USD | EUR | GBP | CHF | JPY )? [-\u2212(\s]*
    (?P<number>
        \d{1,3} (?: [,.'\u2019\s]\d{3} | ,\d\d(?=,) )+ (?: [.,]\d+ )?   # in groups of digits
        | \d+ (?: [.,]\d* )? | [.,]\d+
    )
    (?: [eE][-+]?\d+ )? [-)]? \s*
    (?P<unit> (?: [^\W\d_] | [%‰°$€£¥₹/*."'] | \s(?=\D) ){0,12} [23]? )
    """,
    re.VERBOSE,
)
SPREADSHEET_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}

# A few amounts that recur, such as doses, lose nothing as levels.
MANY, FEW = 15, 4
# Amounts share a few units. Seats and addresses, such as "12 F" and "12 Elm St", do not.
MOST_UNITS = 3
LEAST_SHARE = 0.8
SAMPLE = 300


def require_no_amounts(factor: Factor, column: str) -> None:
    """The levels must have no surrounding spaces."""
    if (cell := telling_cell(factor)) is not None:
        row = int(np.argmax(factor.codes == factor.levels.index(cell)))
        raise ValueError(
            f"{column} seems to hold amounts as text, such as {cell!r} in row {row}, and each "
            "would become a level. Convert it to numbers, with NaN for what is missing, or list "
            "it in categorical."
        )


def telling_cell(factor: Factor) -> str | None:
    """If the column holds amounts, a cell that kept it from being read as numbers."""
    texts = [level for level in factor.levels if isinstance(level, str)]
    if not any(
        text[:1].isdigit() or text[-1:].isdigit() or AMOUNT.match(text) for text in texts[:SAMPLE]
    ):
        return None
    not_digits = [text for text in texts if not text.isdecimal()]
    if not any(not_digits):
        return None  # Plain digits may well be codes.

    sample = texts[:: len(texts) // SAMPLE + 1]
    amounts = _amounts_among(sample)
    errors = SPREADSHEET_ERRORS.intersection(not_digits)
    if not amounts or len(amounts) < LEAST_SHARE * len(set(sample) - errors - {""}):
        return None
    if any(re.match(r"0\d", match["number"]) for match in amounts):
        return None  # Only codes keep a leading zero.
    if {match["unit"].lower() for match in amounts} >= {"a", "b"}:
        return None  # These letters tell codes apart, as in "207a" and "207b".
    is_varied = len(amounts) >= FEW and 2 * len(texts) > np.count_nonzero(factor.codes >= 0)
    if not (errors or is_varied or len(amounts) >= MANY):
        return None
    return next((text for text in not_digits if not AMOUNT.fullmatch(text)), not_digits[0])


def _amounts_among(texts: list[str]) -> list[re.Match[str]]:
    matches = [match for match in map(AMOUNT.fullmatch, texts) if match]
    units = dict(Counter(match["unit"].lower() for match in matches).most_common(MOST_UNITS))
    return [match for match in matches if match["unit"].lower() in units]
