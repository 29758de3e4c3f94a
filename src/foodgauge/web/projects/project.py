"""One project's folder. A file is known by its path within it, such as `photos/ripe/1.jpg`."""

import hashlib
import json
import os
import re
import shutil
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit

from foodgauge.core.errors import InputError
from foodgauge.core.recipe import Recipe, merged
from foodgauge.files import grids
from foodgauge.files.atomic import explained, write_text
from foodgauge.files.corrections import Correction
from foodgauge.files.folders import photos_in
from foodgauge.files.frames import VIDEOS
from foodgauge.files.recipes import recipe_from
from foodgauge.files.settings import read_settings
from foodgauge.runs.store import SUFFIXES as RUN_SUFFIXES
from foodgauge.web.projects.equipment import Equipment
from foodgauge.web.projects.notes import Notes

PHOTOS, TO_PREDICT = "photos", "to-predict"
"""The folders of photos. Nothing is ever learnt from the second."""
INCOMING = "incoming"
"""The folder that a station can watch for new photos."""
FILES = {
    "sheets": grids.SUFFIXES,
    "videos": VIDEOS,
    "models": (".onnx",),
    "finders": (".onnx",),
    "parts": (".onnx",),
    "networks": (".onnx",),
    "weights": (".safetensors",),
    "logs": (".nmea", ".log"),
    "certificates": (".pem", ".crt"),
    "limits": (".toml",),
    "runs": RUN_SUFFIXES,
}
"""The other folders of files that can be added, with their endings."""
FOLDERS = (PHOTOS, TO_PREDICT, *FILES, "stations", "results", "exports")
_MOST_FOLDERS = 8
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\.|$)", re.I)
"""The names that Windows keeps for its devices, with any ending."""


def plain_name(name: str) -> str:
    """Without folders, and without what Windows forbids."""
    plain = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1]).strip(". ")
    plain = plain.encode("utf-8", "replace")[-150:].decode(errors="ignore").lstrip(". ") or "file"
    return f"_{plain}" if _DEVICE.match(plain) else plain


def plain_parts(path: str) -> list[str]:
    """The folders and the name of a dropped file, of which none leads upward or is hidden."""
    parts = [plain_name(part) for part in re.split(r"[/\\]", path) if part.strip(". ")] or ["file"]
    return [re.sub("^__+", "_", folder) for folder in parts[:-1][-_MOST_FOLDERS:]] + parts[-1:]


def shown_name(file: str) -> str:
    """Without the project's own folder."""
    return file.partition("/")[2] or file


def key_of(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def free_path(path: Path) -> Path:
    """This path, or one with a number where it is taken."""
    numbered = (path.with_stem(f"{path.stem} ({number})") for number in range(2, 10**6))
    return next(other for other in numbered if not other.exists()) if path.exists() else path


class Project:
    def __init__(self, folder: Path, address: str, equipment: Equipment) -> None:
        self.equipment = equipment
        self.folder, self.address, self.cache = folder.resolve(), address, folder.resolve() / ".cache"
        with explained(folder):
            for name in (*FOLDERS, ".cache"):
                (self.folder / name).mkdir(parents=True, exist_ok=True)
            for unfinished in self.cache.glob("upload-*"):
                unfinished.unlink()
            shutil.rmtree(self.cache / "marks", ignore_errors=True)
        self.notes, self.glances = Notes(self.folder / "notes.sqlite"), Notes(self.cache / "glances.sqlite")
        self.lock, self._recipe_file = self.notes.lock, self.folder / "recipe.toml"
        self._take(read_settings(self._recipe_file) if self._recipe_file.exists() else {})

    @property
    def name(self) -> str:
        return str(self.notes["project"].get("name") or "First project")

    def path(self, file: str, *folders: str) -> Path:
        """That of a file which exists, in one of some folders or in any."""
        parts = file.split("/")
        is_plain = all(part and part[0] != "." and not re.search(r"[\\\x00]|^\w:", part) for part in parts)
        if not (is_plain and parts[0] in (folders or FOLDERS) and os.path.isfile(self.folder / file)):  # noqa: PTH113
            raise InputError(f"There is no {PurePosixPath(file).name or 'such file'} in this project. Choose another.")
        return self.folder / file

    def file_of(self, path: Path | str) -> str:
        return Path(path).relative_to(self.folder).as_posix()

    def photo_path(self, photo: str) -> Path:
        return self.path(photo, PHOTOS, TO_PREDICT)

    def photos(self, *folders: str) -> list[str]:
        start = len(self.folder.as_posix()) + 1
        return [path.as_posix()[start:] for name in folders or [PHOTOS] for path in photos_in(self.folder / name)]

    def files(self, folder: str) -> list[str]:
        """Newest first."""
        paths = [path for path in (self.folder / folder).glob("[!.]*") if path.suffix.lower() in FILES[folder]]
        return [self.file_of(path) for path in sorted(paths, key=lambda path: -path.stat().st_mtime)]

    def choices(self, *folders: str) -> dict[str, str]:
        return {file: shown_name(file) for folder in folders for file in self.files(folder)}

    def scratch(self) -> Path:
        """An empty folder for what the next task reads."""
        shutil.rmtree(path := self.folder / ".work", ignore_errors=True)
        path.mkdir(exist_ok=True)
        return path

    def remove(self, files: list[str]) -> None:
        """Into the folder `removed`, with the report and the notes that belong to each."""
        if used := {self.settings.get("find", {}).get(key) for key in ("finder", "parts")}.intersection(files):
            raise InputError(f"{shown_name(used.pop())} is in use. Choose another under Outlines first.")
        for path in map(self.path, files):
            beside = [path.with_suffix(end) for end in (".html", ".json")] if path.suffix == ".onnx" else []
            for one in (path, *filter(Path.exists, beside)):
                self.set_aside(one)
        self.notes.replace({f"{kind} {file}": {} for file in files for kind in ("photo", "values")})

    def set_aside(self, path: Path, keeps: bool = False) -> None:
        target = free_path(self.folder / "removed" / f"{datetime.now():%Y-%m-%d}" / self.file_of(path))
        with explained(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            if keeps:
                shutil.copy2(path, target)
            else:
                path.rename(target)

    @property
    def has_outlines(self) -> bool:
        """Whether any were corrected."""
        return any(self.correction(photo).has_outlines for photo in self.notes.about("photo"))

    @property
    def simulated_note(self) -> str:
        """That of the photos of a demo, which whatever is made of them carries."""
        return next((str(note["note"]) for note in self.notes.about("photo").values() if note.get("note")), "")

    def correction(self, photo: str) -> Correction:
        note = self.notes[f"photo {photo}"]
        return Correction.parse({key: note[key] for key in note.keys() & Correction.model_fields.keys()}, photo)

    def change_recipe(self, **changes: Any) -> None:
        """None takes a setting back to its default."""
        with self.lock:
            self.set_recipe(merged(self.settings, changes))

    def set_recipe(self, settings: dict[str, Any]) -> None:
        """Settings that are not valid are refused, and change nothing."""
        settings = without_none(settings)
        with self.lock:
            self._parsed(settings)
            write_text(self._recipe_file, tomlkit.dumps(settings))
            self._take(settings)

    def _take(self, settings: dict[str, Any]) -> None:
        self.recipe, self.recipe_key = self._parsed(settings), key_of(settings)
        self.settings = settings
        """Of the recipe: only what the user has changed."""

    def _parsed(self, settings: dict[str, Any]) -> Recipe:
        try:
            return recipe_from(dict(settings), self._recipe_file)
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{self._recipe_file}: ")) from None


def without_none(settings: dict[str, Any]) -> dict[str, Any]:
    inner = {name: without_none(value) if isinstance(value, dict) else value for name, value in settings.items()}
    return {name: value for name, value in inner.items() if value is not None and value != {}}
