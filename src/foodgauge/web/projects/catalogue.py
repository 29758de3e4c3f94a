"""The projects in the app's folder. They lie under `projects`, but the folder itself may be one too."""

import re
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foodgauge.core.errors import InputError
from foodgauge.files.atomic import explained
from foodgauge.files.names import folded
from foodgauge.web.projects.equipment import Equipment
from foodgauge.web.projects.notes import Notes
from foodgauge.web.projects.project import FOLDERS, PHOTOS, Project, free_path, plain_name
from foodgauge.web.projects.upgrade import upgrade

FIRST = "first"
"""The address of the project that is the app's folder itself."""
_NONE = "There is no such project. Choose one under Projects."
_LEAVING_S = 60.0


class Catalogue:
    def __init__(self, folder: Path, scheduler: str | None = None) -> None:
        self.folder, self._lock, self._open = folder.resolve(), threading.RLock(), dict[str, Project]()
        self._use, self._users, self._leaving = threading.Condition(), Counter[str](), set[str]()
        with explained(folder):
            (self.folder / "projects").mkdir(parents=True, exist_ok=True)
        self.equipment = Equipment(self.folder, scheduler)

    @property
    def folders(self) -> dict[str, Path]:
        """By address, the one that was changed last first."""
        found = {path.name: path for path in (self.folder / "projects").glob("[!.]*") if path.is_dir()}
        found |= {FIRST: self.folder} if (self.folder / PHOTOS).is_dir() else {}
        return dict(sorted(found.items(), key=lambda pair: -pair[1].stat().st_mtime))

    def __getitem__(self, address: str) -> Project:
        if project := self._open.get(address):
            return project
        with self._lock:
            if address not in self._open:
                if address not in self.folders:
                    raise InputError(_NONE)
                upgrade(project := Project(self.folders[address], address, self.equipment))
                self._open[address] = project
            return self._open[address]

    @contextmanager
    def using(self, address: str) -> Iterator[Project]:
        """It is not removed meanwhile, or a late write would make its folder again."""
        with self._use:
            if address in self._leaving:
                raise InputError(_NONE)
            self._users[address] += 1
        try:
            yield self[address]
        finally:
            with self._use:
                self._users -= Counter([address])
                self._use.notify_all()

    def first(self) -> Project:
        (self.folder / PHOTOS).mkdir(exist_ok=True)
        return self[FIRST]

    def create(self, name: str, original: Project | None = None) -> Project:
        """A copy shows among the projects only once it is whole."""
        with self._lock:
            name = self._checked(name)
            stem = plain_name(re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "project")
            addresses = (stem if number == 1 else f"{stem}-{number}" for number in range(1, 10**6))
            address = next(address for address in addresses if address not in (FIRST, *self.folders))
            draft = self.folder / "projects" / f".{address}"
            shutil.rmtree(draft, ignore_errors=True)
            with explained(draft):
                draft.mkdir()
                if original:
                    _copy(original, draft)
                Notes(draft / "notes.sqlite").update("project", {"name": name})
                draft.rename(draft.with_name(address))
            return self[address]

    def rename(self, project: Project, name: str) -> None:
        if name != project.name:
            project.notes.update("project", {"name": self._checked(name, project.address)})

    def remove(self, project: Project) -> None:
        """Into the folder `removed`, once the caller alone is using it."""
        if project.address == FIRST:
            raise InputError("This project is the app's folder itself, so it can't be removed.")
        with self._use:
            if project.address in self._leaving:
                raise InputError(_NONE)
            self._leaving.add(project.address)
            is_free = self._use.wait_for(lambda: self._users[project.address] <= 1, _LEAVING_S)
        try:
            if not is_free:
                raise InputError("This project is in use, as by a download. Remove it when that has ended.")
            with self._lock, explained(project.folder):
                (self.folder / "removed").mkdir(exist_ok=True)
                project.folder.rename(free_path(self.folder / "removed" / project.address))
                del self._open[project.address]
        finally:
            self._leaving.discard(project.address)

    def names(self) -> dict[str, str]:
        """By address. One that can't be opened goes by its folder, and says why when it is chosen."""
        names = {}
        for address in self.folders:
            try:
                names[address] = self[address].name
            except InputError:
                names[address] = address
        return names

    def listed(self) -> list[tuple[str, str, float]]:
        """The address and the name of each, and when it was changed."""
        with self._lock:
            folders = self.folders
            return [(address, name, folders[address].stat().st_mtime) for address, name in self.names().items()]

    def free_name(self, name: str) -> str:
        taken = set(map(folded, self.names().values()))
        names = (name if number == 1 else f"{name} {number}" for number in range(1, 10**6))
        return next(other for other in names if folded(other) not in taken)

    def _checked(self, name: str, address: str = "") -> str:
        if not 0 < len(name := " ".join(name.split())) <= 100:
            raise InputError("Give the project a name, of up to 100 letters.")
        if any(folded(name) == folded(taken) for other, taken in self.names().items() if other != address):
            raise InputError(f"There is a project “{name}” already. Take another name.")
        return name


def _copy(project: Project, target: Path) -> None:
    for name in (name for name in FOLDERS if name != "exports"):
        shutil.copytree(project.folder / name, target / name, ignore=shutil.ignore_patterns(".*"))
    with project.lock:
        for name in ("notes.sqlite", "recipe.toml"):
            if (project.folder / name).exists():
                shutil.copy2(project.folder / name, target)
