"""What the canvas shows of a photo."""

from typing import Any

from foodgauge.batch.correcting import item_within
from foodgauge.files.photos import encode
from foodgauge.labels.marks import innermost
from foodgauge.vision import masks
from foodgauge.vision.draw import fitted, tinted
from foodgauge.vision.features import parts
from foodgauge.vision.pipeline import columns, images_in, text_columns
from foodgauge.web.outlines.seeing import SeenPhoto, corners_of, stamp_of
from foodgauge.web.projects.project import Project, key_of

_CANVAS_PX = 3000
_SIZES = ("length_mm", "width_mm", "area_mm2", "length_px", "width_px", "area_px")


def canvas_picture(seen: SeenPhoto) -> bytes:
    """Taught parts are coloured."""
    picture = seen.scene.picture
    if seen.recipe.find.parts:
        picture = picture.copy()
        for image in images_in(seen.scene, seen.recipe):
            picture[image.item.box] = tinted(picture[image.item.box], parts.labels_of(image))
    return encode(fitted(picture, 1, _CANVAS_PX), ".jpg", 88)


def picture_key(project: Project, photo: str) -> str:
    """It changes when `canvas_picture` would."""
    if project.recipe.find.parts:
        return key_of(stamp_of(project, photo), project.recipe_key, project.correction(photo).model_dump())
    return key_of(stamp_of(project, photo), project.settings.get("calibration", {}).get("lens"))


def marks_on(seen: SeenPhoto) -> dict[str, Any]:
    drawn = [item_within(one.outline, seen.picture) for one in seen.correction.drawn]
    boxes = {(item.left, item.top, item.area_px) for item in drawn}
    items = []
    for item, row in zip(seen.items, seen.scene.rows, strict=True):
        is_drawn = (item.left, item.top, item.area_px) in boxes
        if seen.zoom != 1:  # Rescaling has moved its outline a little.
            is_drawn = any(masks.iou(item, other) > 0.8 for other in drawn)
        outline = {"outline": corners_of(item.outline), "at": innermost(item)}
        items.append(outline | {"flags": row["flags"], "kind": item.kind, "drawn": is_drawn})
    return {
        "size": seen.picture.shape[1::-1],
        "items": items,
        "left_out": seen.correction.left_out,
        "references": [(outline / seen.zoom).tolist() for outline in seen.scene.references],
        "region": seen.region,
        "checked": seen.correction.is_complete,
    }


def columns_to_show(seen: SeenPhoto) -> list[str]:
    """The shares of the parts and the main sizes come first."""
    measured = columns(seen.recipe, bool(seen.scene.scale))
    first = [name for name in (*(f"{part}_pct" for part in parts.names_in(seen.recipe)), *_SIZES) if name in measured]
    kind = ["kind"] if any(one.kind for one in seen.correction.drawn) else text_columns(seen.recipe)
    return list(dict.fromkeys(["number", *kind, "flags", *first, *measured]))
