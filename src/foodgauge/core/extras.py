"""How the user adds an optional part of foodgauge."""

import sys
import tomllib
from importlib import import_module
from pathlib import Path
from typing import Any

from foodgauge.core.errors import InputError


def library(module: str, extra: str, user: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"{user} needs the extra `{extra}`. In foodgauge's folder, run: {install_command(extra)}"
        ) from None


def install_command(extra: str) -> str:
    """pip can't add an extra to a tool that uv installed, and uv drops the extras that it is not given again."""
    receipt = Path(sys.prefix, "uv-receipt.toml")
    if not receipt.is_file():
        return f'pip install ".[{extra}]"'
    installed = tomllib.loads(receipt.read_text(encoding="utf-8"))["tool"]["requirements"][0].get("extras", [])
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f'uv tool install --python {python} ".[{",".join([*installed, extra])}]"'
