"""How people write numbers and dates, in the syntax that both `re` and polars understand."""

import re

MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(MONTH_NAMES)})[a-z]*"
DATE = (
    rf"(?i)^(?P<a>[0-9]{{4}}|[0-9]{{1,2}}|{_MONTH})(?P<between>[-/. ]) ?"
    rf"(?P<b>[0-9]{{1,2}}|{_MONTH})(?:[-/.,] ?| )(?P<c>[0-9]{{4}}|[0-9]{{1,2}})"
    r"(?:(?:T|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?P<second>:[0-9]{2}(?:[.,][0-9]{1,9})?)?(?:\s?(?P<half>[AP]M))?"
    r" ?(?P<zone>Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?)?)?$"
)
# Spaces and apostrophes separate thousands whatever the decimal mark is.
GROUPING = " \xa0\u202f'\u2019"


def number(decimal: str, thousands: str) -> str:
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:[{thousands}{GROUPING}][0-9]{{3}})+|[0-9]+)"
    return rf"^[-+]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


POINT_NUMBER, COMMA_NUMBER = number(".", ","), number(",", ".")
_NUMBER, _DATE = re.compile(f"{POINT_NUMBER}|{COMMA_NUMBER}"), re.compile(DATE)


def date_parts(cell: str) -> re.Match[str] | None:
    """The parts of a date in any spelling. `1 2 30` and the version `1.2.30` are not dates."""
    parts = _DATE.match(cell)
    if parts is None or not (parts["a"] + parts["b"]).isdecimal():
        return parts
    digits = [len(parts[name]) for name in "abc"]
    if parts["between"] == " " or (parts["between"] == "." and sum(digits) < 6):
        return None
    return parts if max(digits[0], digits[2]) > 1 else None


def is_data(cell: str) -> bool:
    """Is this a number or a date, as opposed to a name?"""
    return bool(_NUMBER.match(cell) or date_parts(cell))
