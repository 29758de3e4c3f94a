"""What each tool of the canvas does to a photo's corrections, and the way back."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field

from foodgauge.batch.correcting import item_within
from foodgauge.core.errors import InputError
from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.files.names import folded
from foodgauge.labels.marks import NOT_FOOD
from foodgauge.vision import masks
from foodgauge.web.outlines.clicks import ClickHelper, by_colour
from foodgauge.web.outlines.seeing import SeenPhoto, see, stamp_of
from foodgauge.web.projects.project import Project

_MOST_UNDONE, _LEAST_PX = 100, 9
_Place = Annotated[float, Field(ge=-1e6, le=1e6)]


class Gesture(BaseModel):
    """What was done on the canvas, in the pixels of the photo that it showed."""

    photo: str
    tool: Literal[
        "add", "remove", "split", "join", "draw", "brush", "region", "check", "uncheck", "clear", "undo", "redo"
    ]
    points: Annotated[list[tuple[_Place, _Place]], Field(max_length=20_000)] = []
    name: Annotated[str, Field(max_length=60)] = ""
    """The kind of an item, or the part that is brushed."""
    radius: Annotated[float, Field(gt=0, le=5000)] = 5
    for_all: bool = False


class Editor:
    def __init__(self, helper: ClickHelper) -> None:
        self.helper = helper
        self._history = defaultdict[tuple[str, ...], deque[dict[str, Any]]](lambda: deque(maxlen=_MOST_UNDONE))

    def history(self, project: Project, photo: str, way: str) -> deque[dict[str, Any]]:
        """The states that `undo` or `redo` leads to. A photo that was replaced has none."""
        return self._history[project.address, stamp_of(project, photo), way]

    def prepare(self, project: Project, photo: str) -> int:
        seen = see(project, photo)
        return self.helper.prepare(_key(project, photo), seen.picture, _item_px(project, seen))

    def apply(self, project: Project, gesture: Gesture) -> None:
        photo = gesture.photo
        if gesture.tool in ("undo", "redo"):
            if states := self.history(project, photo, gesture.tool):
                other = "redo" if gesture.tool == "undo" else "undo"
                self.history(project, photo, other).append(_swap(project, photo, states.pop()))
            return
        seen = see(project, photo)
        points = np.rint(np.reshape(gesture.points, (-1, 2))).clip(0, np.subtract(seen.picture.shape[1::-1], 1))
        sketch = Sketch(seen, project.notes[f"photo {photo}"], points.astype(np.int32), gesture)
        if gesture.tool in ("add", "remove", "split", "join", "draw", "brush") and not len(points):
            raise InputError("Click on the photo.")
        if gesture.tool in ("add", "remove", "split", "join", "draw", "check") and seen.recipe.whole_frame:
            raise InputError("“The whole frame is one surface” is on, so there are no items to correct.")
        if gesture.tool in ("add", "draw") and folded(gesture.name) == NOT_FOOD:
            raise InputError("For what is no food, use “Remove”. Give this kind another name.")
        if gesture.tool == "add":
            key, item_px = _key(project, photo), _item_px(project, seen)
            sketch.add(lambda point: self.helper.outlines(key, seen.picture, item_px, point))
        else:
            getattr(sketch, gesture.tool)()
        self.change(project, photo, sketch.state())

    def change(self, project: Project, photo: str, state: dict[str, Any]) -> None:
        """`state` has the photo's new `note`, and any keys of the `recipe` that change with it."""
        self.history(project, photo, "undo").append(_swap(project, photo, state))
        self.history(project, photo, "redo").clear()


def _swap(project: Project, photo: str, state: dict[str, Any]) -> dict[str, Any]:
    with project.lock:
        keys = state.get("recipe", {})
        before = {"note": project.notes[f"photo {photo}"], "recipe": {key: project.settings.get(key) for key in keys}}
        if keys:
            project.set_recipe(project.settings | keys)
        project.notes.replace({f"photo {photo}": {key: value for key, value in state["note"].items() if value}})
    return before


def _key(project: Project, photo: str) -> str:
    return f"{project.address} {stamp_of(project, photo)} {project.recipe.calibration.lens}"


def _item_px(project: Project, seen: SeenPhoto) -> float | None:
    """The usual size of an item: by those that were clicked so far, or else by those that are found."""
    drawn = [one["outline"] for note in project.notes.about("photo").values() for one in note.get("drawn", [])[:10]]
    areas = [cv2.contourArea(np.array(outline, np.int32)) for outline in drawn[-50:]]
    areas = areas or [item.area_px for item in seen.items if not item.flags]
    return max(math.sqrt(median(areas)), 1) if areas else None


def polygon_of(item: Item) -> list[list[int]]:
    """Only the corners, which give the same pixels again. The path goes in to each hole, round it, and back out."""
    outline = item.outline
    contours, links = cv2.findContours(item.mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=(item.left, item.top))
    holes = [contour[:, 0] for contour, link in zip(contours, links[0], strict=True) if link[3] >= 0]
    for hole in sorted(holes, key=lambda hole: hole[:, 1].min()):
        hole = np.roll(hole, -hole[:, 1].argmin(), axis=0)
        gaps = np.where(outline[:, 0] == hole[0, 0], hole[0, 1] - outline[:, 1], -1)
        above = int(np.where(gaps < 0, np.inf, gaps).argmin())
        outline = np.concatenate([outline[: above + 1], hole, hole[:1], outline[above:]])
    turns = np.any(np.roll(outline, -1, axis=0) - outline != outline - np.roll(outline, 1, axis=0), axis=1)
    corners: list[list[int]] = outline[turns].tolist()
    return corners + corners[-1:] * (3 - len(corners)) if corners else outline[:1].tolist() * 3


class Sketch:
    """A photo's corrections while one gesture changes them. There is a method for each tool."""

    def __init__(self, seen: SeenPhoto, note: dict[str, Any], points: Array, gesture: Gesture) -> None:
        self._seen, self._note, self._points, self._gesture = seen, note, points, gesture
        self._drawn = [replace(item_within(one.outline, seen.picture), kind=one.kind) for one in seen.correction.drawn]
        self._left_out = [item_within(polygon, seen.picture) for polygon in seen.correction.left_out]
        self._kind, self._recipe = " ".join(gesture.name.split()), dict[str, Any]()

    def state(self) -> dict[str, Any]:
        drawn = [{"outline": polygon_of(item), "kind": item.kind} for item in self._drawn]
        note = self._note | {"drawn": drawn, "left_out": list(map(polygon_of, self._left_out))}
        return {"note": note, "recipe": self._recipe}

    def add(self, teacher: Callable[[tuple[int, int]], list[Item]]) -> None:
        """A second click on an item gives it the chosen kind, or else the next reading of its outline."""
        x, y = self._points[0].tolist()
        mine, shown = _holding(self._drawn, (x, y)), self._seen.item_at((x, y))
        if mine and self._kind and mine.kind != self._kind:
            return self._put([replace(mine, kind=self._kind)], [mine])
        readings = [item for item in teacher((x, y)) if item.mask.size < 0.9 * self._seen.picture[..., 0].size]
        readings = list(map(masks.filled, readings)) if self._seen.recipe.find.fill_holes else readings
        if not readings:
            is_sound = shown and not mine and "clump" not in shown.flags
            readings = [shown] if shown and is_sound else by_colour(self._seen.picture, (x, y))
        if not readings:
            raise InputError("No outline was found there. Click nearer the middle, or go around it with “Draw”.")
        if mine:
            at = max(range(len(readings)), key=lambda index: masks.iou(readings[index], mine))
            others = [one for one in readings[at + 1 :] + readings[: at + 1] if masks.iou(one, mine) < 0.9]
            if not others:
                raise InputError("There is no other outline for this item. If it is wrong, go around it with “Draw”.")
            readings = others
        item = readings[0]
        mask = item.mask.copy()
        for other in (other for other in self._drawn if other is not mine and masks.shared_px(other, item)):
            cv2.drawContours(mask, [other.outline], 0, 0, cv2.FILLED, offset=(-item.left, -item.top))
        item = _holding(masks.items_in(mask, item.left, item.top), (x, y)) or item
        self._put([replace(item, kind=self._kind or (shown.kind if shown else ""))], [mine])

    def remove(self) -> None:
        """An outline of the user's is deleted, and a found one is left out or taken back."""
        point = self._points[0].tolist()
        if mine := _holding(self._drawn, point):
            self._drawn.remove(mine)
        elif shown := self._seen.item_at(point):
            self._left_out.append(shown)
        elif stray := _holding(self._left_out, point):
            self._left_out.remove(stray)
        else:
            raise InputError("There is no outline there. Click inside one.")

    def split(self) -> None:
        """Along a line, or at a click along the shortest way across."""
        first, last = self._points[0], self._points[-1]
        along = [np.add(first, share * (last - first)).tolist() for share in (0.5, 0.3, 0.7, 0.1, 0.9)]
        if not (item := next(filter(None, map(self._seen.item_at, along)), None)):
            raise InputError("There is no outline there. Click where two items touch, or drag a line between them.")
        way = last - first if np.any(first != last) else _shortest_way_across(item, first)
        reach = way / np.hypot(*way) * sum(item.mask.shape)
        cut, corner = item.mask.copy(), np.array([item.left, item.top])
        if np.any(first != last):
            ends = [first - reach * 0.05, last + reach * 0.05]
        else:
            ends = [first + _run_within(item, first, side * way) * side * way for side in (-1, 1)]
        cv2.line(cut, *(np.rint(end - corner).astype(int).tolist() for end in ends), 0, 2)  # type: ignore[call-overload]
        pieces = masks.items_in(cut, least_px=max(_LEAST_PX, 0.02 * item.area_px))
        if len(pieces) < 2:
            raise InputError("That does not cut it in two. Drag a line right across it.")
        labels = np.zeros(cut.shape, np.int32)
        for number, piece in enumerate(pieces, 1):
            labels[piece.box][piece.mask > 0] = number
        labels = masks.nearest_label(labels)
        whole = [masks.largest_in(item.mask * (labels == n), item.left, item.top) for n in range(1, len(pieces) + 1)]
        self._put([replace(piece, kind=item.kind) for piece in whole if piece], self._mine([item]))

    def join(self) -> None:
        one, other = (self._seen.item_at(point) for point in self._points[[0, -1]].tolist())
        if not one or not other or one is other:
            raise InputError("Click inside one outline, and then inside the other.")
        left, top, width, height = cv2.boundingRect(np.concatenate([one.outline, other.outline]))
        mask = np.zeros((height, width), np.uint8)
        for item in (one, other):
            mask[item.moved(-left, -top).box] |= item.mask
        reach = 2
        while reach < 2 * max(width, height):
            grown = masks.depth(~masks.padded(mask, reach + 1)) <= reach
            closed = masks.above(masks.depth(grown.view(np.uint8)), reach)[
                reach + 1 : -reach - 1, reach + 1 : -reach - 1
            ]
            if len(pieces := masks.items_in(closed | mask, left, top)) == 1:
                return self._put([replace(pieces[0], kind=one.kind or other.kind)], self._mine([one, other]))
            reach *= 2
        raise InputError("These lie too far apart to be one item. Go around it with “Draw”.")

    def draw(self) -> None:
        item = masks.filled(item_within(self._points, self._seen.picture))
        if len(self._points) < 3 or item.area_px < _LEAST_PX:
            raise InputError("Drag all the way around the item.")
        covered = [
            other for other in self._drawn if 2 * masks.shared_px(other, item) > min(other.area_px, item.area_px)
        ]
        self._put([replace(item, kind=self._kind)], covered)

    def brush(self) -> None:
        """A stroke without a name rubs out."""
        stroke = {"part": self._kind, "radius": round(self._gesture.radius, 1), "points": self._points.tolist()}
        self._note["strokes"] = [*self._note.get("strokes", []), stroke]

    def region(self) -> None:
        """Without points, there is none any more."""
        box = None
        if len(self._points):
            left, top, width, height = cv2.boundingRect(self._points[[0, -1]])
            if min(width, height) < 8:
                raise InputError("Drag a rectangle around what is to be measured.")
            box = [left, top, width, height]
        self._note["region"] = None if self._gesture.for_all else box
        if self._gesture.for_all:
            self._recipe["region"] = box and [int(pixels * self._seen.zoom) for pixels in box]

    def check(self) -> None:
        """All that is shown becomes the user's, and so stays whatever the finder does later."""
        if self._seen.problem:
            raise self._seen.problem
        if clumps := [n for n, item in enumerate(self._seen.scene.items, 1) if "clump" in item.flags]:
            raise InputError(f"Number {clumps[0]} looks like several items. Split it, or go around it with “Draw”.")
        self._drawn += [item for item in self._seen.items if not self._mine([item])]
        self._note["is_complete"] = True

    def uncheck(self) -> None:
        self._note["is_complete"] = False

    def clear(self) -> None:
        self._drawn, self._left_out = [], []
        self._note |= {"is_complete": False, "strokes": [], "marks": []}

    def _mine(self, shown: Sequence[Item]) -> list[Item]:
        return [item for item in self._drawn if any(masks.iou(item, one) > 0.8 for one in shown)]

    def _put(self, items: list[Item], instead: Sequence[Item | None]) -> None:
        self._drawn = [item for item in self._drawn if item not in instead] + items
        self._left_out = [
            stray for stray in self._left_out if all(2 * masks.shared_px(stray, item) < stray.area_px for item in items)
        ]


def _holding(items: Sequence[Item], point: Sequence[float]) -> Item | None:
    return next((item for item in items if masks.contains(item.outline, (point[0], point[1]))), None)


def _run_within(item: Item, point: Array, way: Array) -> int:
    """The steps from a point until it has left an item."""
    mask = masks.padded(item.mask)
    places = np.rint(point - (item.left - 1, item.top - 1) + np.arange(sum(mask.shape))[:, None] * way).astype(int)
    x, y = places.clip(0, np.subtract(mask.shape[::-1], 1)).T
    return int(np.argmin(mask[y, x] > 0)) + 1


def _shortest_way_across(item: Item, point: Array) -> Array:
    ways = [np.array([math.cos(angle), math.sin(angle)]) for angle in np.linspace(0, math.pi, 60, endpoint=False)]
    return min(ways, key=lambda way: _run_within(item, point, way) + _run_within(item, point, -way))
