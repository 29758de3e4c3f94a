"""Read a column of numbers as the person meant them, or say which cell is unclear."""

import re
import unicodedata
from collections.abc import Sequence

from foodgauge.files.names import split_unit

_MARKS = {"", "-", "--", "\u2013", "\u2014", ".", "?"}
_BLANKS = _MARKS | {"na", "n/a", "n.a.", "nan", "null", "none", "#n/a", "nd", "n.d."}
_NUMBER = re.compile(r"([+-]?) ?((?:\d[\d.,' ]*)?[.,]?\d\.?)([eE][+-]?\d+)? ?([^\d\s.,+/=-][^\s=]{0,7})?")
_PLAIN = r"-?(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:[.,' \xa0\u2009\u202f\u2019]\d{3}){1,2})(?:[.,]\d+)?"
_WHOLE, _WITH_POINT = r"-?[0-9]{1,15}", r"-?[0-9]{1,15}(?:\.[0-9]+)?"
_SIGNS = str.maketrans("\u2212\u2019\u066b\u066c", "-'.'")
"""The true minus, the curly apostrophe, and the Arabic marks for decimals and for thousands."""
_ERROR = re.compile(r"#(?!N/A$)[A-ZÄÖÜ¡¿/0_ ]{3,20}[!?]|#{3,}")
FAILED_FORMULA = "is the result of a formula that failed. Correct it, or leave the cell empty"
_UNITS = {"g", "kg", "mg", "gr", "lb", "lbs", "oz", "mm", "cm", "m", "ml", "l", "%", "h", "s", "min", "px", "°", "°c"}


class Percent(float):
    """A workbook's cell that shows a percentage, as the number that it shows."""


class UnclearNumber(ValueError):
    def __init__(self, index: int, reason: str) -> None:
        super().__init__(reason)
        self.index = index


def is_blank(cell: str | float) -> bool:
    """Whether a cell of a numeric column says that there is no value."""
    return isinstance(cell, str) and cell.lower() in _BLANKS


def is_error(cell: str | float) -> bool:
    """Whether a cell is what a failed formula shows. `#N/A` is how people say that there is no value."""
    return isinstance(cell, str) and cell.startswith("#") and bool(_ERROR.fullmatch(cell))


def unit_in_cells(cells: Sequence[str | float]) -> str:
    """The unit that follows each of a column's numbers, or nothing."""
    units = set()
    for cell in (cell for cell in cells if not is_blank(cell)):
        typed = _NUMBER.fullmatch(_plain_signs(cell)) if isinstance(cell, str) else None
        units.add("%" if isinstance(cell, Percent) else (typed and typed[4]) or "")
        if "" in units or len(units) > 1:
            return ""
    return "".join(units)


def _plain_signs(cell: str) -> str:
    """With ASCII digits and signs, whatever the keyboard's script."""
    if not cell.isascii():
        signs = unicodedata.normalize("NFKC", cell).translate(_SIGNS)
        cell = "".join(str(unicodedata.decimal(sign, sign)) for sign in signs)
    return cell.lstrip("'")


def reads_as_number(cell: str | float) -> bool:
    try:
        return parse_numbers([cell], ".")[0] is not None
    except UnclearNumber:
        return False


def looks_plain(cells: Sequence[str | float]) -> bool:
    """Whether a column holds nothing but ordinary numbers: no id such as `007` or `1E3`."""
    return _all_match(_PLAIN, cells)


def _all_match(pattern: str, cells: Sequence[str | float]) -> bool:
    """Whether each cell that has text matches. One search of the whole column is far quicker than one for each cell."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    column = "\n".join(["", *texts, ""])
    return column.count("\n") == len(texts) + 1 and not re.search(rf"\n(?!(?:{pattern})?\n|\Z)", column)


def parse_numbers(cells: Sequence[str | float], usual_mark: str = "", unit: str = "") -> list[float | None]:
    """The numbers of one column. A blank, `NA` or a dash is None.

    `1,234` is read by the decimal mark that the column's other cells show, or else by `usual_mark`.
    A unit after the number is dropped where it is the same throughout, and is the column's `unit`.

    >>> parse_numbers(["12,5", "1.250", "", "7 g"], unit="g")
    [12.5, 1250.0, None, 7.0]
    """
    if _all_match(_WITH_POINT if usual_mark == "." else _WHOLE, cells):  # most columns
        return [None if cell == "" else float(cell) for cell in cells]
    typed = {}
    units = {unit} if unit in _UNITS else set()
    for index, cell in enumerate(cells):
        if isinstance(cell, str) and not is_blank(cell):
            match = _NUMBER.fullmatch(_plain_signs(cell))
            if is_error(cell):
                raise UnclearNumber(index, FAILED_FORMULA)
            if not match or (match[4] and match[4].lower() not in _UNITS):
                raise UnclearNumber(index, "is not a number. Correct it, or leave the cell empty")
            if match[4] and len(units := units | {split_unit(match[4])[1] or match[4]}) > 1:
                raise UnclearNumber(index, f"mixes the units {' and '.join(sorted(units))}. Use one unit")
            typed[index] = match
    shown = {mark for match in typed.values() if (mark := decimal_mark(match[2]))}
    mark = next(iter(shown)) if len(shown) == 1 else "" if shown else usual_mark

    numbers = [None if isinstance(cell, str) else float(cell) for cell in cells]
    for index, match in typed.items():
        digits = match[2]
        cell_mark = decimal_mark(digits) or mark
        if not cell_mark and re.search("[.,]", digits):
            readings = f"{digits.replace(',', '.')} or {re.sub('[.,]', '', digits)}"
            raise UnclearNumber(index, f"could be {readings}. Write the column without thousands separators")
        whole, _, fraction = digits.partition(cell_mark or ".")
        if not re.fullmatch(r"\d*|\d{1,3}([.,' ]\d{2,3})*[.,' ]\d{3}", whole) or not re.fullmatch(r"\d*", fraction):
            raise UnclearNumber(index, "is not a number. Correct it, or leave the cell empty")
        number = float(f"{match[1]}{re.sub(r'[^0-9]', '', whole) or 0}.{fraction}{match[3] or ''}")
        if abs(number) > 1e100:
            raise UnclearNumber(index, "is too large to be a measurement. Correct it")
        numbers[index] = number
    return numbers


def decimal_mark(digits: str) -> str:
    """The decimal mark that a number shows beyond doubt, or nothing.

    >>> [decimal_mark(text) for text in ("12,5", "1,234", "1,234.5", "1.234.567", "0,125", "12")]
    [',', '', '.', ',', ',', '']
    """
    marks = re.findall("[.,]", digits)
    if not marks or re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        return ""
    if len(marks) > 1 and len(set(marks)) == 1:
        return "," if marks[0] == "." else "."
    return str(marks[-1])
