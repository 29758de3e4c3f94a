"""Forms. A function asks for one control after another and gets its value, so what is not shown is not used."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from foodgauge.api import parameter_help
from foodgauge.core.errors import InputError
from foodgauge.core.settings import Settings
from foodgauge.web.typed import number_in, numbers_in

T = TypeVar("T")
_help = cache(parameter_help)


class ControlError(InputError):
    """A mistake that is shown at its control."""

    def __init__(self, message: str, control: str) -> None:
        super().__init__(message)
        self.control = control


@dataclass
class Control:
    name: str
    """Its option, and after `@` whatever it was chosen for."""
    label: str
    kind: str
    typed: Any
    section: str
    hint: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    is_required: bool = False
    error: str = ""


class Form:
    def __init__(self, saved: Mapping[str, Any], verb: str = "") -> None:
        """A control without a hint takes the help of the `verb`'s option of its name."""
        self._saved, self._help = saved, _help(verb) if verb else {}
        self.controls, self.values = list[Control](), dict[str, Any]()
        self.section = ""
        """The title under which the next controls are folded away."""
        self.scope = ""
        """The next controls keep a value of their own for each scope, such as each sheet."""
        self.obstacle = ""
        """Why it can't be used as it stands."""
        self.warning = ""
        """Of a model that was chosen."""

    @property
    def labels(self) -> dict[str, str]:
        return {control.name.partition("@")[0]: control.label for control in self.controls}

    def options(self) -> dict[str, Any]:
        """The values that were given. Raises the first mistake."""
        for control in self.controls:
            if control.error:
                raise ControlError(control.error, control.name)
            if control.is_required and not control.typed:
                raise ControlError("This is needed.", control.name)
        if self.obstacle:
            raise InputError(self.obstacle)
        return {name: value for name, value in self.values.items() if value not in (None, "", [])}

    def text(
        self, name: str, label: str, default: str = "", hint: str = "", needed: bool = False, usual: Iterable[str] = ()
    ) -> str:
        control = self._add(name, label, "text", default, hint, needed)
        control.options = {word: word for word in usual}
        return self._parsed(control, lambda text: " ".join(text.split())) or ""

    def password(self, name: str, label: str, hint: str = "") -> None:
        """It is never shown again, and has no value among the options."""
        self._add(name, label, "password", "", hint, False).typed = ""

    def number(
        self,
        name: str,
        label: str,
        default: float | None = None,
        hint: str = "",
        needed: bool = False,
        least: float | None = 0,
        whole: bool = False,
        most: float | None = None,
    ) -> float | None:
        def parse(text: str) -> float:
            if whole and not text.lstrip("-").isdecimal():
                raise InputError("Type a whole number, with no point or comma.")
            value = number_in(text)
            if least is not None and value < least:
                raise InputError(f"This can't be below {least:g}.")
            if most is not None and value > most:
                raise InputError(f"This can't be above {most:g}.")
            return int(value) if whole else value

        shown = "" if default is None else f"{default:.10g}"
        return self._parsed(self._add(name, label, "number", shown, hint, needed), parse)

    def numbers(self, name: str, label: str, hint: str = "") -> list[float] | None:
        return self._parsed(self._add(name, label, "text", "", hint, False), numbers_in)

    def number_or(self, name: str, label: str, words: Sequence[str], hint: str = "") -> float | str | None:
        """A number, or a word such as a column's name."""
        control = self._add(name, label, "text", "", hint, False)
        control.options = {word: word for word in words}
        return self._parsed(control, lambda text: text if text in words else number_in(text))

    def choice(
        self,
        name: str,
        label: str,
        options: Mapping[str, str] | Sequence[str],
        default: str | None = None,
        hint: str = "",
        blank: str | None = None,
        radio: bool = False,
        needed: bool = False,
    ) -> str:
        """With a `blank`, none need be chosen, and that is its text."""
        control = self._add(name, label, "radio" if radio else "choice", default, hint, needed or blank is None)
        control.options = ({} if blank is None else {"": blank}) | _named(options)
        fitting = (value for value in (control.typed, default, *control.options) if isinstance(value, str))
        self.values[name] = control.typed = next((value for value in fitting if value in control.options), "")
        return str(control.typed)

    def several(
        self,
        name: str,
        label: str,
        options: Mapping[str, str] | Sequence[str],
        default: Sequence[str] = (),
        hint: str = "",
        needed: bool = False,
    ) -> list[str]:
        control = self._add(name, label, "several", list(default), hint, needed)
        control.options = _named(options)
        chosen = control.typed if isinstance(control.typed, list) else []
        known = [value for value in control.options if value in chosen]
        self.values[name] = control.typed = known or ([] if not chosen else [v for v in default if v in options])
        return list(control.typed)

    def switch(self, name: str, label: str, default: bool = False, hint: str = "") -> bool:
        control = self._add(name, label, "switch", default, hint, False)
        self.values[name] = control.typed = bool(control.typed)
        return bool(control.typed)

    def file_keys(self, prefix: str, settings: type[Settings], labels: Mapping[str, str], **examples: str) -> None:
        """An optional control for each of some keys of a settings file, of the kind that the key has there."""
        for key, label in labels.items():
            name, schema = prefix + key, _schemas(settings)[key]
            usual, kind = schema.get("default"), schema.get("anyOf", [schema])[0]
            hint = f"Such as {examples[key]}." if key in examples else ""
            if "enum" in kind:
                others = {word: word.replace("_", " ").capitalize() for word in kind["enum"] if word != usual}
                self.choice(name, label, others, blank=str(usual).capitalize())
            elif kind["type"] == "boolean":
                self.switch(name, label, hint=hint)
            elif kind["type"] == "array":
                self.numbers(name, label, hint)
            elif kind["type"] == "string":
                self.text(name, label, hint=f"Usually {usual}." if usual else hint)
            else:
                hint = hint if usual is None else f"Usually {usual:g}."
                self.number(name, label, hint=hint, least=None, whole=kind["type"] == "integer")

    def _add(self, name: str, label: str, kind: str, default: Any, hint: str, needed: bool) -> Control:
        scoped = f"{name}@{self.scope}" if self.scope else name
        hint = hint or self._help.get(name, "")
        self.controls.append(Control(scoped, label, kind, self._saved.get(scoped, default), self.section, hint))
        self.controls[-1].is_required = needed
        return self.controls[-1]

    def _parsed(self, control: Control, parse: Callable[[str], T]) -> T | None:
        value, control.typed = None, str(control.typed).strip()
        try:
            value = parse(control.typed) if control.typed else None
        except InputError as error:
            control.error = str(error)
        self.values[control.name.partition("@")[0]] = value
        return value


@cache
def _schemas(settings: type[Settings]) -> dict[str, Any]:
    return dict(settings.model_json_schema()["properties"])


def _named(options: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    return dict(options) if isinstance(options, Mapping) else {option: option for option in options}


def nested(options: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted names as the tables of a settings file.

    >>> nested({"name": "a", "stop.max_min": 60})
    {'name': 'a', 'stop': {'max_min': 60}}
    """
    settings: dict[str, Any] = {}
    for name, value in options.items():
        *sections, key = name.split(".")
        table = settings
        for section in sections:
            table = table.setdefault(section, {})
        table[key] = value
    return settings
