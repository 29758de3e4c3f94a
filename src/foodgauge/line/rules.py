"""The rules that give an item its class, such as `mass_g < 300 and grade = first`."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from foodgauge.core.errors import InputError, choices
from foodgauge.core.flags import MEANINGS, words_in
from foodgauge.core.types import Row
from foodgauge.files.names import folded, key
from foodgauge.files.numbers import UnclearNumber, parse_numbers
from foodgauge.line.settings import Rule

Test: TypeAlias = Callable[[Row], bool]

_SIGNS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le, "≤": operator.le, ">=": operator.ge, "≥": operator.ge, "<": operator.lt, ">": operator.gt,
    "!=": operator.ne, "==": operator.eq, "=": operator.eq,
}  # fmt: skip
_SIGN = rf"({'|'.join(_SIGNS)}|\bhas\b)"


class Rules:
    def __init__(self, rules: Sequence[Rule], columns: Sequence[str], labels: Mapping[str, Sequence[str]]) -> None:
        """`labels` has the possible values of each column that holds no number."""
        self._columns, self._labels = {key(name): name for name in columns}, labels
        self._rules = []
        for number, rule in enumerate(rules, 1):
            parts = re.split(rf"\s+and\s+(?=[^=<>]*?{_SIGN})", rule.when, flags=re.I)[::2] if rule.when.strip() else []
            try:
                self._rules.append((rule, list(map(self._test, parts))))
            except InputError as error:
                raise InputError(f"Rule {number}, when = '{rule.when}': {error}") from None
            if not parts and number < len(rules):
                raise InputError(f"Rule {number} has no `when`, so the rules below it would never apply. Put it last.")

    def first(self, row: Row) -> Rule | None:
        return next((rule for rule, tests in self._rules if all(test(row) for test in tests)), None)

    def rejects_for_flags(self, row: Row) -> bool:
        """For an unmeasured item, whose numbers no rule may go by: whether a rule on its flags alone rejects it."""
        only_flags = {"flags": row["flags"]}
        return any(rule.reject and tests and all(test(only_flags) for test in tests) for rule, tests in self._rules)

    def _test(self, text: str) -> Test:
        parts = [part.strip() for part in re.split(_SIGN, text, flags=re.I)]
        if len(parts) != 3 or not all(parts):
            raise InputError(
                "write a column, a sign and a value, such as mass_g < 300, grade = first or flags has light. Join"
                " several with `and`, and give alternatives a rule each."
            )
        name, sign, value = parts[0], parts[1].lower(), parts[2].strip("\"'")
        if key(name) not in self._columns:
            raise InputError(f"an item has no '{name}'. {choices(name, self._columns.values())}")
        column = self._columns[key(name)]
        if (column == "flags") != (sign == "has"):
            raise InputError("`has` goes with flags, as in: flags has light.")
        if column == "flags" or column in self._labels:
            known = {folded(label): label for label in self._labels.get(column, MEANINGS)}
            if folded(value) not in known:
                raise InputError(f"{column} is never '{value}'. {choices(value, known.values())}")
            label = known[folded(value)]
            if column == "flags":
                return lambda row: label in words_in(row["flags"])
            if _SIGNS[sign] not in (operator.eq, operator.ne):
                raise InputError(f"{column} is a class, so compare it with = or !=.")
            return lambda row: row.get(column) is not None and _SIGNS[sign](row[column], label)
        try:
            (limit,) = parse_numbers([value], "." if "," not in value else "", key(column).rpartition("_")[2])
        except UnclearNumber as error:
            raise InputError(f"'{value}' {str(error).split('. ')[0]}.") from None
        if limit is None or (value.endswith("%") and not column.endswith("_pct")):
            raise InputError(f"'{value}' is not a value of {column}. Write a share as 0.8, not as 80%.")
        if column.endswith("_confidence") and limit > 1:
            raise InputError("a confidence runs from 0 to 1. Write 0.8 for 80%.")
        return lambda row: row.get(column) is not None and _SIGNS[sign](row[column], limit)
