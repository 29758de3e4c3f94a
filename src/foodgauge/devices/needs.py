"""What a driver takes from outside the station file: a password."""

import os

from foodgauge.core.errors import InputError


def password(variable: str | None, section: str) -> str | None:
    """The message does not repeat `variable`, in case the password itself was typed there."""
    if variable is not None and variable not in os.environ:
        raise InputError(f"{section}.password_env must name an environment variable that holds the password. Set it.")
    return variable and os.environ[variable]
