"""What belongs to the computer and not to a project: its cameras, their passwords, the teacher and the cluster.

A visitor never names a file of this computer, a variable of its environment or a scheduler. Each of those could run
code here, or give a secret away.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from foodgauge.files.atomic import explained
from foodgauge.web.projects.notes import Notes

_USUAL_CAMERAS = {
    **{f"usb:{number}": f"USB camera {number + 1}" for number in range(3)},
    "aravis:": "The first GigE or USB3 Vision camera",
}
_DRIVERS = "GENICAM_GENTL64_PATH"
"""The GenTL standard has each vendor's installer add its folder to this variable."""


class Equipment:
    def __init__(self, folder: Path, scheduler: str | None = None) -> None:
        self._folder, self.scheduler = folder, scheduler
        with explained(path := folder / "equipment.sqlite"):
            path.touch(0o600)
        self._notes = Notes(path)
        os.environ.update(self._notes["passwords"])

    def teacher(self) -> Path | None:
        """Where a computer without internet has the files of the networks that teach."""
        return self._folder / "teacher" if (self._folder / "teacher").is_dir() else None

    @property
    def added_cameras(self) -> dict[str, str]:
        """Their names, by source."""
        return {source: note["name"] for source, note in self._notes.about("camera").items()}

    @property
    def cameras(self) -> dict[str, str]:
        return self.added_cameras | _USUAL_CAMERAS

    def add_camera(self, source: str, name: str, password: str = "", **keys: str) -> None:
        self.remove_camera(source)
        self.keep_password(source, keys.get("username", ""), password)
        self._notes.update(f"camera {source}", {"name": name, **keys})

    def remove_camera(self, source: str) -> None:
        variable = _variable(source, self._notes[f"camera {source}"].get("username", ""))
        self._notes.update("passwords", {variable: None})
        self._notes.replace({f"camera {source}": {}})

    def camera_keys(self, source: str) -> dict[str, Any]:
        """Those of a station's `[camera]` that say how it is reached."""
        keys = {key: value for key, value in self._notes[f"camera {source}"].items() if key != "name"}
        return {"source": source} | keys | self.password_key(source, keys.get("username", ""))

    def keep_password(self, address: str, user: str, password: str) -> None:
        if password:
            self._notes.update("passwords", {_variable(address, user): password})
            os.environ[_variable(address, user)] = password

    def password_key(self, address: str, user: str) -> dict[str, str]:
        """A password goes only to the address and the user that it was typed for."""
        variable = _variable(address, user)
        return {"password_env": variable} if variable in self._notes["passwords"] else {}


def _variable(address: str, user: str) -> str:
    return f"FOODGAUGE_PASSWORD_{hashlib.sha256(json.dumps([address, user]).encode()).hexdigest()[:20].upper()}"


def gentl_drivers() -> dict[str, str]:
    """The names of those that are installed, by path."""
    folders = filter(None, os.environ.get(_DRIVERS, "").split(os.pathsep))
    return {str(path): path.name for folder in folders for path in sorted(Path(folder).glob("*.cti"))}
