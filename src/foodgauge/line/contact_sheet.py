"""The kept crops of a run in one picture, each with its id, so that a double or a false count stands out."""

import math

import numpy as np

from foodgauge.core.errors import InputError, counted
from foodgauge.core.types import Array
from foodgauge.files.photos import read_photo
from foodgauge.line.video_out import caption
from foodgauge.runs.store import Run
from foodgauge.vision.draw import fitted, label

MOST_TILES = 10_000
_HEAD_PX, _GAP_PX = 44, 4


def contact_sheet(run: Run) -> Array:
    """The latest `MOST_TILES`, in the order of their ids. The heading says how many of the counted items that is."""
    kept = run.picture_count
    if not (count := min(kept, MOST_TILES)):
        remedy = "Add a section [crops] to the station, and run it again." if run.count else "It counted no item."
        raise InputError(f"{run.path} holds no crops. {remedy}")
    side = 128 if count <= 1500 else 80
    across, step = max(10, math.ceil(math.sqrt(count))), side + _GAP_PX
    sheet = np.full((_HEAD_PX + step * math.ceil(count / across), across * step + _GAP_PX, 3), 255, np.uint8)
    for index, (_, row, picture) in enumerate(run.crops("ORDER BY id LIMIT -1 OFFSET ?", kept - count)):
        top, left = _HEAD_PX + index // across * step, _GAP_PX + index % across * step
        tile, crop = sheet[top : top + side, left : left + side], fitted(read_photo(picture, "A crop"), side, side)
        down, right = (side - np.array(crop.shape[:2])) // 2
        tile[:] = 235
        tile[down : down + crop.shape[0], right : right + crop.shape[1]] = crop
        label(tile, [str(row["id"])], (0, 0), 0.45)
        label(tile, [", ".join(caption(row, run.facts.get("shown", [])))], (0, side), 0.4)
    some = "" if count == run.count else f"The {count:,} latest crops that were kept, of "
    label(sheet, [f"{run.path.name}: {some}{counted(run.count, 'item')} counted"], (0, 0), 0.8)
    return sheet
