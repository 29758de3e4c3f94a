"""Follow items from frame to frame, and report each once: when it has crossed the line, with its best views."""

import statistics
from collections import deque
from dataclasses import dataclass, field
from itertools import count

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.line.geometry import BeltGeometry
from foodgauge.line.motion import Perspective, Travel, as_box, box_areas, item_shift, middles, overlaps
from foodgauge.line.surface import Surface
from foodgauge.line.views import Crossing, FrameScenes, View, best_views
from foodgauge.vision import masks

_PROVEN = 0.06
"""Of the view's length. What has not been seen to move so far is a flicker, or is fixed to the machine."""
_VIEW_EVERY, _LOOK_EVERY = 1 / 24, 1 / 8
_LOOK_FRAMES, _CLOSE_FRAMES = 12, 4
"""Items are sought at least so often, or so often where a gate waits for them or the finder flickers."""
_CROWD = 8
"""So many items show the travel as surely as the belt's surface does."""
_FLICKER = 0.03
"""It does where this share of the items in mid-view comes, goes or strays from one look to the next."""
_REMEMBERED = 3
_BLINK, _LOST_LOOKS = 3, 30
"""A finder may miss an item in so many looks in a row, and one that was followed is waited for in so many."""
_PART = 0.3
"""What has less than this share of the area that an item has shown is only a part of it."""
_ASTRAY = 2.5
"""In its own lengths. An item that turns up in mid-view is one that went missing as near as this."""


@dataclass(eq=False)
class ItemTrack:
    number: int
    item: Item
    """As it was last seen, in `box`."""
    box: Array
    first_box: Array
    first_offset: float
    least_offset: float
    """It is old if the tracker's offset was less than this when it crossed the line."""
    is_done: bool = False
    is_late: bool = False
    """Whether it was first seen beyond the line."""
    is_sudden: bool = False
    """Whether it was first seen well within the view, after the start."""
    is_proven: bool = False
    shift: Array = field(default_factory=lambda: np.zeros(2))
    """How far it should have moved since it was last seen, along and across."""
    looks: int = 0
    hits: int = 0
    largest_px: int = 0
    misses: int = 0
    """Looks in a row that did not show it."""
    views: deque[View] = field(default_factory=deque)
    last_view: View | None = None
    """The last whole one, or failing that the best."""
    areas: deque[int] = field(default_factory=lambda: deque(maxlen=15))

    @property
    def expected(self) -> Array:
        return np.asarray(self.box + as_box(self.shift))

    def is_astray(self, box: Array) -> bool:
        """Whether both its ends, or both its sides, lie a quarter of its size from where they should."""
        gaps = np.abs(box - self.expected).reshape(2, 2).min(axis=1)
        return bool(gaps.max() > self.item.area_px**0.5 / 4)

    def forget(self) -> None:
        self.views.clear()
        self.areas.clear()
        self.largest_px = 0

    def close(self) -> None:
        self.is_done, self.last_view = True, None
        self.views.clear()


class Tracker:
    def __init__(self, geometry: BeltGeometry, most_wait_px: float = np.inf) -> None:
        """An item that has crossed without a whole view is waited for, for at most `most_wait_px`."""
        self.geometry, self.travel, self._most_wait_px = geometry, Travel(), most_wait_px
        self.shift_px, self.is_too_fast, self._items = 0.0, False, list[Item]()
        self.tracks, self.lost = list[ItemTrack](), 0
        """`lost` counts the items that were followed a good way, and vanished before the line."""
        self._surface, self._boxes, self._perspective = Surface(geometry), np.empty((0, 4)), Perspective(geometry)
        self.offset = self._furthest = self._viewed = 0.0
        """How far the items have moved since the start."""
        self._last_speed: float | None = None
        self._numbers, self._item_px = count(1), np.inf
        self._flicker = 0.0
        self._pace, self._failures = 0.0, 0
        """The items' recent speed, and the looks in a row in which many of them agreed on no shift."""

    @property
    def backward_px(self) -> float:
        return self._furthest - self.offset

    @property
    def since_look_px(self) -> float:
        return next(iter(self.travel.likely), 0.0) if self.travel.steps else 0.0

    def follow(self, picture: Array, steps: int = 1) -> bool:
        """Follow the belt into a frame, and say whether to seek the items in it and `update`.

        `steps` is one more than the frames that were lost before this one. While the belt's travel is known, items
        need only be found again when they have moved a good way.
        """
        travel = self.travel
        expected = None if travel.per_frame is None else travel.per_frame * steps
        moved = next(iter(travel.likely), 0) + (expected or 0) / travel.nearness
        shift = self._surface.shift(picture, self._items, moved, expected)
        # No belt changes its speed in a moment by more than it had, so such a jump must be seen twice.
        speeds = [speed for speed in (travel.per_frame, self._last_speed) if speed is not None]
        self._last_speed = None if shift is None else shift / steps
        leeway = self.geometry.length / 20
        if shift and speeds and all(abs(shift / steps - speed) > abs(speed) + leeway for speed in speeds):
            shift = None
            travel.doubt_surface()
        travel.follow(shift, steps)
        # A gate needs the travel in each frame. A count can go by the last speed for a few, if they are short steps.
        may_guess = self._most_wait_px == np.inf and travel.per_frame is not None
        is_easy = self._most_wait_px == np.inf and self._flicker < _FLICKER and (travel.by_surface or self._pace > 0.2)
        most_frames = _LOOK_FRAMES if is_easy else _CLOSE_FRAMES
        if travel.steps >= most_frames or self._failures or not (travel.by_surface or may_guess):
            return True
        every_px = min(_LOOK_EVERY * self.geometry.length, 0.6 * self._item_px, self._most_wait_px / 2)
        # A belt that seems to have stopped may be a video that stalls, or dirt on the lens.
        moved = max(self._pace * travel.steps, *map(abs, travel.likely))
        is_sure = travel.by_surface or len(self._boxes) >= _CROWD
        return moved * (1 + 0.5 / travel.steps) >= every_px * (1 if is_sure else 0.7)

    def update(self, frame: FrameScenes) -> list[Crossing]:
        geometry, scene = self.geometry, frame.scene
        boxes = np.array([geometry.box(item) for item in scene.items]).reshape(-1, 4)
        shift = self._move(boxes)
        self._items = scene.items
        owners, hidden = self._associate(scene.items, boxes)
        astray = sum(track.is_astray(boxes[index]) for index, track in owners.items())
        again = [index for index, track in owners.items() if track.hits and not track.misses and track.is_proven]
        again = [index for index in again if not (scene.items[index].flags or owners[index].item.flags)]
        self._perspective.learn(np.array([owners[index].box for index in again]), boxes[again], shift)
        keeps_view = abs(self.offset - self._viewed) >= _VIEW_EVERY * geometry.length
        self._viewed = self.offset if keeps_view else self._viewed
        for track in self.tracks:
            track.looks, track.misses = track.looks + 1, track.misses + 1
        for track in hidden:
            track.hits, track.misses = track.hits + 1, 0
        for index, track in owners.items():
            off_centre = boxes[index, :2].mean() / geometry.length - 0.5
            self._see(track, View(frame, index, boxes[index], off_centre), keeps_view)
        self._note_flicker(astray)
        for track in owners.values():
            if track.is_sudden and not track.is_done and self._is_real(track):
                self._reunite(track)
        crossings = [self._crossing_of(track) for track in self.tracks if self._is_due(track)]
        self.tracks = [track for track in self.tracks if self._is_alive(track)]
        return sorted(filter(self._is_on_line, crossings), key=lambda crossing: -crossing.beyond_px)

    def finish(self) -> list[Crossing]:
        """Those that have crossed, and still wait for a whole view. Then all is forgotten, but for the travel."""
        self._advance(np.array([self.since_look_px, 0]))
        crossings = [self._crossing_of(track) for track in self.tracks if self._is_due(track, is_last_look=True)]
        self.tracks, self._boxes = [], np.empty((0, 4))
        self.offset = self._furthest = self._viewed = 0.0
        self._surface, self._items = Surface(self.geometry), []
        return list(filter(self._is_on_line, crossings))

    def _note_flicker(self, astray: int) -> None:
        places = middles(self._expected())[:, 0] / self.geometry.length
        if central := [track for track, place in zip(self.tracks, places, strict=True) if 0.2 < place < 0.8]:
            changed = sum(track.misses == 1 or (track.looks == 1 and track.is_sudden) for track in central)
            self._flicker += 0.15 * ((changed + astray) / len(central) - self._flicker)

    def _move(self, boxes: Array) -> Array:
        """Move the tracks as the items have moved on the whole, and return that shift."""
        length, travel = self.geometry.length, self.travel
        if fixed := [track.box for track in self.tracks if self._is_fixed(track)]:
            self._boxes = self._boxes[~(self._boxes[:, None] == fixed).all(axis=2).any(axis=1)]
            boxes = boxes[overlaps(boxes, np.array(fixed)).max(axis=1) < 0.7 * box_areas(boxes)]
        seen = item_shift(self._boxes, boxes, self.geometry, travel, self._perspective.leads(self._boxes))
        is_crowded, steps = min(len(boxes), len(self._boxes)) > _BLINK, max(travel.steps, 1)
        self._failures = self._failures + 1 if seen is None and is_crowded else 0
        if self._failures:
            travel.doubt_surface()
        along = travel.look(None if seen is None else seen[0], is_empty=not len(boxes) and not len(self._boxes))
        spans = self.geometry.spans(boxes)
        lengths = (boxes[:, 1] - boxes[:, 0])[(boxes[:, 0] > spans[:, 0]) & (boxes[:, 1] < spans[:, 1])]
        self._item_px = float(np.median(lengths)) if len(lengths) else self._item_px
        is_unsure = bool(len(lengths)) and not travel.by_surface
        is_lost = is_unsure and seen is None and bool(len(self._boxes)) and not travel.per_frame
        is_lost |= self._failures > _BLINK
        self.is_too_fast = is_lost or abs(along) > (min(self._item_px, length / 2) if is_unsure else length / 2)
        self._boxes, self.shift_px, self._pace = boxes, float(along), max(abs(along) / steps, 0.98 * self._pace)
        self._advance(shift := np.array([along, 0 if seen is None else seen[1]]))
        return shift

    def _advance(self, shift: Array) -> None:
        for track, lead in zip(self.tracks, self._perspective.leads(self._expected()), strict=True):
            if not self._is_fixed(track):
                track.shift = track.shift + shift + shift[0] * lead
        self.offset += float(shift[0])
        self._furthest = max(self._furthest, self.offset)

    def _is_fixed(self, track: ItemTrack) -> bool:
        """A part of the machine that is taken for an item must not make the belt seem to stand."""
        has_stayed = abs(self.offset - track.first_offset) > 3 * _PROVEN * self.geometry.length
        return has_stayed and not track.is_proven and track.hits > _BLINK

    def _expected(self) -> Array:
        boxes, shifts = np.array([track.box for track in self.tracks]), np.array([track.shift for track in self.tracks])
        return np.asarray(boxes.reshape(-1, 4) + as_box(shifts.reshape(-1, 2)))

    def _associate(self, items: list[Item], boxes: Array) -> tuple[dict[int, ItemTrack], set[ItemTrack]]:
        """The track of each item, and the tracks that have run together into one outline."""
        pairs, inside = [], dict[int, list[ItemTrack]]()
        for number, index in np.argwhere(overlaps(self._expected(), boxes)).tolist():
            track, item = self.tracks[number], items[index]
            shared = masks.shared_px(track.item, item, *self.geometry.step(*track.shift))
            if shared > 0.3 * min(track.item.area_px, item.area_px):
                pairs.append((shared * (1 if track.is_proven else 0.5), index, track))
            if shared > 0.6 * track.item.area_px and track.hits >= 2 and track.is_proven and track.misses <= _BLINK:
                inside.setdefault(index, []).append(track)
        merged = {index: group for index, group in inside.items() if len(group) > 1 and not _is_one(items[index])}
        hidden = {track for group in merged.values() for track in group}
        owners, taken = dict[int, ItemTrack](), set(hidden)

        def assign(candidates: list[tuple[float, int, ItemTrack]]) -> list[int]:
            for _, index, track in sorted(candidates, key=lambda pair: -pair[0]):
                if index not in owners and index not in merged and track not in taken:
                    owners[index] = track
                    taken.add(track)
            return sorted(set(range(len(items))) - owners.keys() - merged.keys())

        left = assign(pairs)
        for _, index, whole in pairs:
            if index in left and 0.2 < items[index].area_px / whole.item.area_px < 1 / 1.3:
                whole.forget()  # its views show both parts
        strays = [pair for index in left for pair in self._strays(index, items[index], boxes[index])]
        for index in assign(strays):
            owners[index] = self._begin(items[index], boxes[index])
            self.tracks.append(owners[index])
        return owners, hidden

    def _strays(self, index: int, item: Item, box: Array) -> list[tuple[float, int, ItemTrack]]:
        """An item that rolls or is jostled is near its place, though not on it. The nearest scores highest."""
        gaps = np.abs(self._expected() - box).max(axis=1) / (box[1] - box[0])
        return [(-gaps[n], index, self.tracks[n]) for n in np.flatnonzero(gaps < 1) if _is_alike(self.tracks[n], item)]

    def _reunite(self, track: ItemTrack) -> None:
        """Nothing comes from nowhere. What turns up in mid-view and stays is an item that went missing nearby."""
        missing = [other for other in self.tracks if other.is_proven and other.misses >= track.looks]
        missing = [other for other in missing if self._in_view(other) and _is_alike(other, track.item)]
        gaps = [np.abs(other.expected - track.box).max() / (track.box[1] - track.box[0]) for other in missing]
        if min(gaps, default=np.inf) < _ASTRAY:
            self.tracks.remove(former := missing[int(np.argmin(gaps))])
            track.number, track.is_sudden, track.is_late = former.number, False, former.is_late
            track.least_offset = former.least_offset
            track.is_done = former.is_done

    def _begin(self, item: Item, box: Array) -> ItemTrack:
        """What had crossed before the start, or before the belt ran back, is not new."""
        geometry, margin = self.geometry, _PROVEN * self.geometry.length
        beyond, (first, last) = float(middles(box)[0]) - geometry.line, geometry.spans(box[None])[0].tolist()
        least_offset = self._furthest - margin if self.backward_px > margin else -np.inf
        track = ItemTrack(next(self._numbers), item, box, box, self.offset, least_offset, is_late=beyond > 0)
        comes_back = box[1] >= last and box[0] - self.shift_px > geometry.line
        track.is_done = bool(comes_back or beyond > max(self.offset, 0))
        track.is_sudden = bool(self._furthest and box[0] - max(self.shift_px, 0) > first + (box[1] - box[0]) / 2)
        return track

    def _see(self, track: ItemTrack, view: View, keeps_view: bool) -> None:
        track.item, track.box, track.shift = view.item, view.box, np.zeros(2)
        track.hits, track.misses = track.hits + 1, 0
        # A part of the machine moves with the camera's shake, but not with the belt.
        moved, length = np.abs(view.box - track.first_box)[:2].max(), self.geometry.length
        least = max(_PROVEN * length, min(0.4 * abs(self.offset - track.first_offset), length / 4))
        track.is_proven |= bool(moved >= least) or abs(self.shift_px) > 0.4 * length
        if track.is_done:
            return
        # A spot on an item may be found in its place, and look like a whole one.
        if "clump" not in view.item.flags:
            if track.areas and max(track.areas) < _PART * view.item.area_px:
                track.forget()
                track.last_view = None
            track.largest_px = max(track.largest_px, view.item.area_px)
        if view.is_whole and view.item.area_px < _PART * track.largest_px:
            return
        if view.is_whole:
            track.areas.append(view.item.area_px)
            if keeps_view or not track.views:
                track.views.append(view)
            if len(track.views) > self.geometry.belt.views + 2:
                track.views.popleft()
        if view.is_whole or not track.last_view or _rank(view) < _rank(track.last_view):
            track.last_view = view

    def _is_real(self, track: ItemTrack) -> bool:
        """A finder's false sightings come and go. What turns up in mid-view has to be found more surely."""
        if abs(self.shift_px) > _LOOK_EVERY * 1.5 * self.geometry.length:
            return track.is_proven
        hits, share = (3, 0.5) if track.is_sudden else (2, 0.25)
        return track.is_proven and track.hits >= max(hits, share * track.looks)

    def _is_due(self, track: ItemTrack, is_last_look: bool = False) -> bool:
        if track.is_done or not self._is_real(track):
            return False
        if (beyond := middles(box := track.expected)[0] - self.geometry.line) < 0:
            return False
        if self.offset - beyond < track.least_offset:
            track.close()
            return False
        first, last = self.geometry.spans(box[None])[0]
        is_leaving = box[1] >= last
        if track.misses and middles(track.box)[0] < self.geometry.line:
            # It may have been taken off the belt, unless it was seen until it had all but left the view.
            return track.misses <= _BLINK and bool(is_leaving or is_last_look)
        # No whole view will come of what the frame cuts at its side.
        is_hopeless = is_leaving or track.misses > _BLINK or ("edge" in track.item.flags and box[0] > first)
        return bool(track.views or is_hopeless or is_last_look or beyond >= self._most_wait_px)

    def _crossing_of(self, track: ItemTrack) -> Crossing:
        assert track.last_view is not None
        whole = [view for view in track.views if view is not track.last_view]
        if track.last_view.is_whole or not whole:
            whole.append(track.last_view)
        views = best_views(whole, statistics.median_high(track.areas or [1]), self.geometry.belt.views)
        track.close()
        is_steady = not track.is_late and track.hits >= 0.7 * track.looks
        return Crossing.of(views, track.expected, self.geometry, track.number, is_steady)

    def _is_on_line(self, crossing: Crossing) -> bool:
        return self.geometry.is_on_line(crossing.across)

    def _in_view(self, track: ItemTrack) -> bool:
        (back, front, *_), (first, last) = (box := track.expected), self.geometry.spans(box[None])[0]
        return bool(first < (back + front) / 2 < last)

    def _is_alive(self, track: ItemTrack) -> bool:
        """One that is done is remembered out of sight too, in case the belt brings it back."""
        back, front = track.expected[:2] / self.geometry.length
        if track.is_done and track.is_proven and (back > 0.9 or front < 0.1):
            track.misses = min(track.misses, 1)
            return bool(front > -_REMEMBERED and back < 1 + _REMEMBERED)
        is_alive = track.misses <= (_LOST_LOOKS if track.is_proven else _BLINK) and back < 1 and front > 0
        was_followed = track.is_proven and abs(track.box[1] - track.first_box[1]) > 3 * _PROVEN * self.geometry.length
        self.lost += bool(not is_alive and was_followed and not track.is_done and front > 0)
        return bool(is_alive)


def _is_alike(track: ItemTrack, item: Item) -> bool:
    return 0.6 < track.item.area_px / item.area_px < 1.7


def _rank(view: View) -> tuple[bool, float]:
    return not view.is_whole, abs(view.off_centre)


def _is_one(item: Item) -> bool:
    return "clump" not in item.flags and cv2.contourArea(item.outline) > 0.96 * cv2.contourArea(item.hull)
