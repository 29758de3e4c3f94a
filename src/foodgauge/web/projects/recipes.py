"""A project's recipe as a file that the commands take, with the corrections of its photos; and the way back."""

import base64
import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomlkit

from foodgauge.core.errors import InputError, counted
from foodgauge.core.recipe import merged
from foodgauge.files import corrections
from foodgauge.files.corrections import Corrections, file_digest
from foodgauge.files.graphs import is_embedded
from foodgauge.files.settings import read_settings
from foodgauge.web.projects.project import PHOTOS, TO_PREDICT, Project, plain_name, without_none
from foodgauge.web.projects.uploads import add_bytes

_TAUGHT = {"finder": "finders", "parts": "parts"}
_HEADING = "# Use with: foodgauge measure photos --recipe recipe.toml\n"


def recipe_text(project: Project, named: Callable[[str], str] | None, **changes: Any) -> str:
    """`named` says how the file names a finder of the project. Without it, the finder is embedded."""
    settings = copy.deepcopy(without_none(merged(project.settings, changes)))
    taught = {key: settings["find"][key] for key in _TAUGHT if key in settings.get("find", {})}
    for key, file in taught.items():
        settings["find"][key] = named(file) if named else f"<{key}>"
    text = _HEADING + tomlkit.dumps(settings)
    for key in taught:  # Escaping megabytes letter by letter would take seconds.
        text = text.replace(f'"<{key}>"', f'"{getattr(project.recipe.find, key)}"')
    for photo in project.notes.about("photo"):
        correction, path = project.correction(photo), project.folder / photo
        if path.is_file() and correction.model_dump(exclude_defaults=True):
            text += "\n" + correction.model_copy(update={"image": photo, "sha256": file_digest(path)}).toml()
    return text


def recipe_for_task(project: Project, scratch: Path, **changes: Any) -> Path:
    path = scratch / "recipe.toml"
    path.write_text(recipe_text(project, lambda file: f"../{file}", **changes), encoding="utf-8")
    return path


def is_recipe(path: Path) -> bool:
    """The other files in TOML are the limits of a lot."""
    return path.suffix == ".toml" and "limit" not in read_settings(path)


def load_recipe(project: Project, path: Path, name: str) -> str:
    """In place of the project's settings. The files that it names must be in the project. Returns what was done."""
    settings, stem = read_settings(path), Path(plain_name(name)).stem
    if not path.read_bytes().strip():
        raise InputError(f"{name} is empty, so the settings stay as they are. Give a recipe with some.")
    corrected = Corrections.read(path)
    settings.pop(corrections.KEY, None)
    if not isinstance(find := settings.setdefault("find", {}), dict):
        raise InputError(f"{name}: 'find' must be a table.")
    find |= {key: settings.pop(key) for key in _TAUGHT if key in settings}
    for key in _TAUGHT.keys() & find.keys():
        find[key] = _taught_file(project, str(find[key]), _TAUGHT[key], stem)
    if not str(find.get("background", "data:")).startswith("data:"):
        wanted = plain_name(str(find["background"]))
        find["background"] = next((photo for photo in project.photos() if photo.endswith(f"/{wanted}")), None)
        if not find["background"]:
            raise InputError(f"{name} needs the photo {wanted}. Add that first, and load the recipe again.")
    if (former := project.folder / "recipe.toml").exists():
        project.set_aside(former, keeps=True)
    try:
        project.set_recipe(settings)
    except InputError as error:
        raise InputError(f"{name} is no recipe that can be used: {error}") from None
    if "background" in find:
        project.change_recipe(find={"background": project.recipe.find.background})
    notes = {}
    for photo in project.photos(PHOTOS, TO_PREDICT):
        if correction := corrected.of(project.folder / photo):
            keys = correction.model_dump(mode="json", exclude_defaults=True, exclude={"image", "sha256"})
            notes[f"photo {photo}"] = keys | project.notes[f"photo {photo}"]
    project.notes.replace(notes)
    more = f" Its corrections fit {counted(len(notes), 'photo')} here, of {len(corrected):,}." if corrected else ""
    return f"The settings are now those of {name}.{more}"


def _taught_file(project: Project, value: str, folder: str, stem: str) -> str:
    if is_embedded(value):
        try:
            return add_bytes(project, f"{stem}.onnx", base64.b64decode(value.partition(",")[2])).file
        except ValueError as error:
            raise InputError(f"The recipe's taught file can't be used. {error}") from None
    if (file := f"{folder}/{plain_name(value)}") not in project.files(folder):
        raise InputError(f"The recipe needs the file {plain_name(value)}. Add that first, and load the recipe again.")
    return file
