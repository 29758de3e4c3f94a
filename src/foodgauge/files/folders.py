"""List the photos of a folder, and find the photo that a sheet's cell means."""

import logging
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path, PureWindowsPath

from foodgauge.core.errors import InputError, listing
from foodgauge.files.names import natural_order
from foodgauge.files.photos import SUFFIXES

log = logging.getLogger(__name__)

OVERLAY = ".overlay.jpg"
"""The ending of the pictures that we draw, which are never taken for photos."""
_SEARCH_DEPTH = 3
_SAME_FORMAT = {".jpeg": ".jpg", ".tiff": ".tif", ".heif": ".heic"}


def is_photo(name: str, suffixes: tuple[str, ...] = SUFFIXES) -> bool:
    lower = name.lower()
    return lower.endswith(suffixes) and not lower.endswith(OVERLAY) and not name.startswith(".")


def photos_in(folder: Path, depth: int = 100, suffixes: tuple[str, ...] = SUFFIXES) -> Iterator[Path]:
    """The photos in a folder and below it, with `img2` before `img10`. Hidden files and junk are skipped."""
    for parent, folders, names in os.walk(folder, onerror=_tell_unreadable):
        below = len(Path(parent).relative_to(folder).parts) < depth
        folders[:] = sorted((name for name in folders if below and not name.startswith((".", "__"))), key=natural_order)
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
            log.warning("The folder %s is a link, and was left out. To use its photos, give it by its name.", link)
        photos = sorted((name for name in names if is_photo(name, suffixes)), key=natural_order)
        yield from (Path(parent, name) for name in photos)


def _tell_unreadable(error: OSError) -> None:
    if isinstance(error, PermissionError):
        log.warning("The folder %s was left out, since you have no permission to read it.", error.filename)


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().strip()


def _parts(name: str) -> tuple[str, str]:
    """The stem and the format of a photo's name. Excel drops leading zeros, so a number has none."""
    name = _fold(name)
    stem, suffix = name.rsplit(".", 1) if name.endswith(SUFFIXES) else (name, "")
    return stem, _SAME_FORMAT.get(f".{suffix}", f".{suffix}").lstrip(".")


class PhotoFinder:
    """Finds photos by names as people type them: in any case, with either slash, without ending or folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def find(self, name: str, place: str) -> Path | None:
        """The one photo that `name` means, or None. `place` names the cell in an error."""
        exact = self._folder / name.replace("\\", "/")
        if os.path.isfile(exact):  # noqa: PTH113  (unlike Path.is_file, it takes any text)
            return exact
        typed = PureWindowsPath(name)
        stem, kind = _parts(typed.name)
        folders = [_fold(part) for part in typed.parts[bool(typed.anchor) : -1]]

        def matching(index: dict[str, list[Path]]) -> list[Path]:
            alike = [path for path in index.get(stem.lstrip("0"), []) if kind in ("", _parts(path.name)[1])]
            same = [path for path in alike if _parts(path.name)[0] == stem]
            return same or (alike if stem.isdecimal() and not kind else [])

        found = [] if typed.anchor else [p for folder in self._walk(folders) for p in matching(self._listing(folder))]
        found = found or matching(self._listing(exact.parent))
        if not found:
            found = [path for path in matching(self._everything) if self._lies_in(path, folders, bool(typed.anchor))]
        if len(found) > 1:
            raise InputError(f"{place}: '{name}' could be {listing(found, separator=' or ')}. Give the full name.")
        return found[0] if found else None

    def find_within(self, name: str, place: str) -> Path | None:
        """As `find`, by as much of the end of the path as fits. Nothing outside the folder is reached."""
        typed = PureWindowsPath(name)
        parts = [part for part in typed.parts[bool(typed.anchor) :] if part.strip(". ") and ":" not in part]
        ends = ("/".join(parts[first:]) for first in range(len(parts)))
        return next((path for end in ends if (path := self.find(end, place))), None)

    def unnamed(self, named: Iterable[Path]) -> list[Path]:
        """The photos that lie beside the named ones, and are not among them."""
        known = {os.path.normcase(path) for path in named}
        folders = sorted({Path(path).parent for path in known})
        return [p for folder in folders for p in photos_in(folder, 0) if os.path.normcase(p) not in known]

    def _walk(self, folders: list[str]) -> list[Path]:
        places = [self._folder]
        for name in folders:
            if name == "..":
                places = [place / name for place in places]
            else:
                places = [sub for place in places for sub in self._listing(place).get(f"{name}/", [])]
        return places

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            index = self._listings[folder] = _by_stem(photos_in(folder, 0))
            for name in next(os.walk(folder), ("", [], []))[1]:
                index[f"{_fold(name)}/"].append(folder / name)
        return self._listings[folder]

    @cached_property
    def _everything(self) -> dict[str, list[Path]]:
        return _by_stem(photos_in(self._folder, _SEARCH_DEPTH))

    def _lies_in(self, path: Path, typed: list[str], absolute: bool) -> bool:
        """Whether the typed folders end as the photo's do. An absolute path may be from another computer."""
        actual = [_fold(part) for part in path.absolute().parent.parts]
        shared = min(len(typed), max(1, len(path.relative_to(self._folder).parts) - 1)) if absolute else len(typed)
        return shared == 0 or actual[-shared:] == typed[-shared:]


def _by_stem(photos: Iterable[Path]) -> dict[str, list[Path]]:
    index = defaultdict(list)
    for path in photos:
        index[_parts(path.name)[0].lstrip("0")].append(path)
    return index
