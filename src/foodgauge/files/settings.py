"""TOML files as people type them."""

import os
import tomllib
from pathlib import Path
from typing import Any

from foodgauge.core.errors import InputError
from foodgauge.files.grids import read_text


def read_toml(path: Path) -> str:
    """Text that was pasted from a web page has spaces that TOML doesn't take."""
    return read_text(path).replace("\xa0", " ")


def read_settings(path: Path) -> dict[str, Any]:
    """With its keys in lower case and British spelling."""
    try:
        settings: dict[str, Any] = _plain_keys(tomllib.loads(read_toml(path)), path)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write numbers with a point (0.25), true and false in lower"
            " case, and text in straight quotes, with / in paths."
        ) from None
    return settings


def beside(file: Path, name: object) -> Path:
    """The path that a settings file means by `name`."""
    return file.parent / str(name).replace("\\", "/")


def name_beside(file: Path, target: Path | str) -> str:
    """What a file must write to mean `target`. On Windows no relative path leads to another drive."""
    target, folder = Path(target).absolute(), file.absolute().parent
    if os.name != "nt" and (".." in target.parts or not target.is_relative_to(folder)):
        target, folder = target.parent.resolve() / target.name, folder.resolve()  # `..` leaves a link's real folder.
    return (Path(os.path.relpath(target, folder)) if target.drive == folder.drive else target).as_posix()


def plain_key(name: str) -> str:
    return name.lower().replace("-", "_").replace("color", "colour").replace("lize", "lise")


def _plain_keys(value: Any, path: Path) -> Any:
    if isinstance(value, list):
        return [_plain_keys(part, path) for part in value]
    if not isinstance(value, dict):
        return value
    spellings: dict[str, str] = {}
    for name in value:
        if (other := spellings.setdefault(plain_key(name), name)) != name:
            raise InputError(f"{path} has both '{other}' and '{name}', which are one key. Keep one of them.")
    return {key: _plain_keys(value[name], path) for key, name in spellings.items()}
