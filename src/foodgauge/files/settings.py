"""TOML files as people type them."""

import tomllib
from pathlib import Path
from typing import Any

from foodgauge.core.errors import InputError
from foodgauge.files.grids import read_text


def read_settings(path: Path) -> dict[str, Any]:
    """With its keys in lower case and British spelling."""
    try:
        settings: dict[str, Any] = _plain_keys(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write numbers with a point (0.25), true and false in lower"
            " case, and text in straight quotes, with / in paths."
        ) from None
    return settings


def beside(file: Path, name: object) -> Path:
    """The path that a settings file means by `name`."""
    return file.parent / str(name).replace("\\", "/")


def _plain_keys(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain_keys, value))
    if not isinstance(value, dict):
        return value
    return {
        name.lower().replace("-", "_").replace("color", "colour").replace("lize", "lise"): _plain_keys(own)
        for name, own in value.items()
    }
