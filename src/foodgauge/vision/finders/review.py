"""Set the blobs of a threshold beside the objects that the network sees, and settle where they differ.

A threshold gives the finer outline, and the network knows better what is one thing. So a blob keeps its outline
where the two agree or where it is firm, and is cut where the network sees several things in it.
"""

import math
import statistics
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.recipe import Finding
from foodgauge.core.types import Array
from foodgauge.vision import masks
from foodgauge.vision.calibration.coin import relief
from foodgauge.vision.finders import dish, evidence, sizes
from foodgauge.vision.finders.fellows import with_made
from foodgauge.vision.finders.objects import Sighting
from foodgauge.vision.finders.second_look import SecondLook
from foodgauge.vision.finders.sharpen import sharpened
from foodgauge.vision.finders.split import parts_of

_SAME, _MOST, _LITTLE = 0.9, 0.6, 0.15
"""Shares of an area or an outline: all but the whole, the greater part, and next to nothing."""
_APART = 45
"""Colours differ clearly by so many levels, summed over the channels."""
_NEAR = 0.05
"""The finer of two outlines is taken unless the other has this much more of its length on an edge."""
_OBLONG = 0.84
"""A label fills more than this share of its smallest box, and an ellipse 0.785."""
_COVERED = 0.7
"""Items lie on each other where a third of them show less than this share of a single item's area."""
_GRID = 24
"""A blob is sampled at about so many points from its middle to its edge."""
_LEAST_RELIEF = 0.005
"""Even a worn coin out of focus has more relief than this."""


class _Overlap(NamedTuple):
    """How the objects lie on one blob."""

    labels: Array
    """The number of the object at each pixel within the blob's outline."""
    shared: Array
    """How many of those pixels each object has."""
    sure: Array
    """Whether an object is certain, and lies mostly within."""
    covered: float
    """The share of the blob's body that lies in objects. The network is too coarse for feelers and stalks."""
    is_same: bool
    holds: bool
    """Whether the objects lie within it as on a dish."""


class Review:
    """The objects are numbered from 1, and each array has a value for each number."""

    def __init__(self, picture: Array, look: SecondLook, settings: Finding, cut: Callable[[Item], list[Item]]) -> None:
        """`cut` parts a blob at its necks."""
        seen, self.blobs, self.clear = look
        self.picture, self.seen, self.settings, self.cut = picture, seen, settings, cut
        singles = self.clear or [blob for blob in self.blobs if not evidence.is_creased(blob)]
        self.single_px = statistics.median([item.area_px for item in singles] or [0])
        self.owners = np.zeros(picture.shape[:2], np.uint16)
        for number, sighting in enumerate(seen, 1):
            np.copyto(self.owners[sighting.item.box], number, where=sighting.item.mask > 0)
        self.areas = np.array([np.inf, *(sighting.item.area_px for sighting in seen)])
        self.is_sure = np.array([False, *(sighting.is_sure for sighting in seen)])
        self.edges = np.array([0, *evidence.on_edge(picture, [sighting.item for sighting in seen])])
        colours = [cv2.mean(picture[one.item.box], one.item.mask)[:3] for one in seen if one.is_sure]
        self.colours = np.reshape(colours, (-1, 3))
        # A blob that is kept takes its objects, and one that gives way backs them.
        self.is_taken, self.is_backed = np.zeros((2, len(self.areas)), bool)
        self.is_chain = settings.method_name == "chain"

    def items(self) -> list[Item]:
        """What the blobs stand for, and the items that are clear already.

        The blobs of a chain are the user's own choice, so only a dish among them gives way.
        """
        blobs, clear = self.blobs, self.clear
        edges = evidence.on_edge(self.picture, blobs)
        found = [part for blob, edge in zip(blobs, edges, strict=True) for part in self._for_blob(blob, edge)]
        is_left = ~self.is_taken & (self.is_backed | (not self.is_chain))
        found += filter(None, map(self._for_object, (np.flatnonzero(is_left[1:]) + 1).tolist()))
        is_made = [self._is_made(one) for one in found] + [False] * len(clear)
        return with_made(self.picture, [one.item for one in found] + clear, is_made)

    def _for_blob(self, blob: Item, edge: float) -> list[Sighting]:
        """What a blob stands for, with `edge` of its outline on an edge. Nothing, where it gives way."""
        overlap = self._overlap(blob)
        is_firm = self.is_chain or edge >= evidence.FIRM
        gives_way = in_doubt = False
        if overlap.holds:
            kind = self._kind(blob, overlap.labels, overlap.sure)
            gives_way = kind == "dish" or not (is_firm or evidence.is_whole(blob, edge))
            in_doubt = kind == "either"
        elif not overlap.is_same and not self.is_chain:
            is_unseen = overlap.shared[1:].sum() < _LITTLE * blob.area_px
            is_fragment = (
                overlap.shared[self.is_sure & (overlap.shared < _MOST * self.areas)].sum() > _MOST * blob.area_px
            )
            is_lit = edge > _MOST and self._is_lit(blob, overlap.labels)
            has_shadow = overlap.sure.any() and self.edges[overlap.sure].mean() > edge and not is_lit
            gives_way = is_fragment or has_shadow or not (is_firm or overlap.covered > _MOST)
            in_doubt = is_unseen and not self._is_like_the_objects(blob)
        (self.is_backed if gives_way else self.is_taken)[overlap.shared > _LITTLE * self.areas] = True
        if gives_way:
            return []
        in_doubt = in_doubt or (self.settings.dish != "never" and dish.may_hold_food(self.picture, blob))
        return (
            self._parts(blob, overlap)
            if overlap.sure.any() and not in_doubt
            else [Sighting(_doubted(blob, in_doubt), 0, 0)]
        )

    def _for_object(self, number: int) -> Sighting | None:
        """An object that no blob has taken. The less else speaks for it, the firmer its outline must be."""
        sighting = self.seen[number - 1]
        choices = [sharpened(self.picture, sighting.item, self.owners, number), sighting.item]
        edges = evidence.on_edge(self.picture, choices)
        has_run_over = evidence.solidity(choices[0]) < evidence.ROUNDED <= evidence.solidity(choices[1])
        item, edge = choices[int(edges[1] > edges[0] + (-_NEAR if has_run_over else _NEAR))], edges.max()
        is_vouched = sighting.is_sure and self.is_backed[number]
        is_creased = evidence.is_creased(item)
        if not is_vouched and (edge < _MOST or is_creased or not evidence.stands_out(self.picture, item)):
            return None
        in_doubt = edge < (_MOST if is_vouched and not is_creased else evidence.FIRM)
        return sighting._replace(item=_doubted(item, in_doubt))

    def _overlap(self, blob: Item) -> _Overlap:
        labels = self.owners[blob.box] * (masks.filled(blob).mask > 0)
        shared = np.bincount(labels[labels > 0], minlength=len(self.areas))
        is_member = shared > self.areas / 2
        sure = is_member & self.is_sure
        step = int(masks.radius_px(blob) / _GRID) + 1
        grid = np.s_[::step, ::step]
        on_body = masks.body_of(masks.holes_filled(blob).mask[grid]) & blob.mask[grid] > 0
        covered = is_member.take(labels[grid][on_body]).sum() / max(on_body.sum(), 1)
        is_same = covered * shared[is_member].sum() > _SAME * self.areas[is_member].sum()
        on_rim = is_member[labels[blob.outline[:, 1] - blob.top, blob.outline[:, 0] - blob.left]].mean()
        return _Overlap(
            labels,
            shared,
            sure,
            covered,
            is_same,
            sure.any() and covered < _MOST and on_rim < 2 * _LITTLE,
        )

    def _parts(self, blob: Item, overlap: _Overlap) -> list[Sighting]:
        """A blob cut among its objects, unless its necks alone will cut it into as many."""
        sure = overlap.sure & (overlap.shared > _LITTLE * statistics.median(overlap.shared[overlap.sure].tolist()))
        is_needed = self.settings.split and evidence.is_creased(blob) and sure.sum() != len(self.cut(blob))
        parts = parts_of(blob, overlap.labels * sure[overlap.labels]) if is_needed else {}
        is_smooth_heap = not parts and not evidence.is_creased(blob) and self._is_heap(overlap, sure)
        if is_smooth_heap or self._are_covered(np.array([part.area_px for part in parts.values()])):
            blob, parts = replace(blob.flagged("clump"), pieces=int(sure.sum())), {}
        parts = parts or {int((overlap.shared * sure).argmax()): blob}
        return [self.seen[number - 1]._replace(item=part) for number, part in parts.items()]

    def _are_covered(self, areas: Array) -> bool:
        """Whether the parts of a blob lie on each other. The single items show their whole size, or the topmost do."""
        if len(areas) < sizes.CROWD:
            return False
        whole_px = min(self.single_px or np.inf, masks.quantile(areas, 0.9))
        return masks.quantile(areas, 1 / 3) < _COVERED * whole_px

    def _is_heap(self, overlap: _Overlap, sure: Array) -> bool:
        """Items that lie on each other may leave no crease. Lobes look alike, but have no fellows of their size."""
        if not self.settings.split or np.count_nonzero(sure) < 2:
            return False
        fellows, parts = self.areas[self.is_sure & (overlap.shared == 0)], self.areas[sure]
        return bool(len(fellows)) and _MOST < parts.max() / np.median(fellows) < 1 / _MOST < parts.sum() / parts.max()

    def _is_like_the_objects(self, blob: Item) -> bool:
        """Whether a blob has the colour of something that the network is sure of, if there is anything."""
        gaps = np.abs(self.colours - cv2.mean(self.picture[blob.box], blob.mask)[:3]).sum(axis=1)
        return not len(gaps) or gaps.min() < _APART

    def _is_lit(self, blob: Item, labels: Array) -> bool:
        """Whether what a blob has beyond its objects is brighter than the background."""
        beyond = cv2.mean(self.picture[blob.box], blob.mask * (labels == 0))[:3]
        return bool(sum(beyond) > evidence.surroundings(self.picture, blob).sum() + _APART)

    def _kind(self, blob: Item, labels: Array, sure: Array) -> str:
        if self.settings.dish != "auto":
            return "dish" if self.settings.dish == "always" else "food"
        return dish.kind_of(self.picture, blob, sure[labels] * np.uint8(255), int(sure.sum()))

    def _is_made(self, sighting: Sighting) -> bool:
        """Whether it is a coin, a label or a ruler both to the network and by its form."""
        item = sighting.item
        if sighting.artefact < _LITTLE:
            return False
        if evidence.is_grey_disc(self.picture, item):
            return relief(self.picture, item.centroid, min(item.mask.shape)) > _LEAST_RELIEF
        is_oblong = item.area_px > _OBLONG * math.prod(cv2.minAreaRect(item.hull)[1])
        return sighting.artefact > _MOST and is_oblong


def _doubted(item: Item, in_doubt: bool) -> Item:
    return item.flagged("doubtful") if in_doubt else item
