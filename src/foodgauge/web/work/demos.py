"""Projects of simulated photos. Their forms are filled in, so that a few clicks lead to a result."""

from collections.abc import Iterable

from foodgauge.batch.executor import mapped
from foodgauge.files.tables import csv_bytes
from foodgauge.simulate import photos, trays
from foodgauge.web.projects.project import Project
from foodgauge.web.projects.uploads import add_bytes

_RADISHES = 24


def _add_photos(project: Project, named: Iterable[tuple[str, bytes]], note: str) -> None:
    files = [add_bytes(project, name, photo).file for name, photo in named]
    project.notes.replace({f"photo {file}": {"note": note} for file in files})


def _radishes(project: Project) -> str:
    rendered = list(mapped(photos.radish_photo, range(1, _RADISHES + 1), _RADISHES))
    named = [(f"simulated-{row['item']}.jpg", photo) for photo, row in rendered]
    rows = [{"image": name, **row} for (name, _), (_, row) in zip(named, rendered, strict=True)]
    _add_photos(project, named, photos.NOTE)
    add_bytes(project, "simulated-radishes.csv", csv_bytes(list(rows[0]), rows))
    project.change_recipe(calibration={"mm_per_px": photos.MM_PER_PX})
    return "Next, go to Train, and press “Train a model”."


def _rice(project: Project) -> str:
    _add_photos(project, trays.rice_lot(), trays.NOTE)
    add_bytes(project, "simulated-rice.toml", trays.RICE_LIMITS.encode())
    project.change_recipe(features=["shape"], calibration={"mm_per_px": trays.MM_PER_PX})
    return "Next, make a table of the photos. Then press “Certificate” above that table."


def _slices(project: Project) -> str:
    _add_photos(project, trays.storage_trial(), trays.NOTE)
    design = trays.TRIAL_DESIGN | {"limit": str(trays.TRIAL_DESIGN["limit"])}
    project.notes.replace({"form measure": {"from_name": trays.TRIAL_NAMES}, "form compare": design})
    return "Next, make a table of the photos. Then press “Compare treatments” above that table."


DEMOS = {
    "mass": ("Simulated radishes", _radishes),
    "lot": ("Simulated lot of rice", _rice),
    "trial": ("Simulated storage trial", _slices),
}
"""The name of each project, and the function that fills it and says what to do next."""
