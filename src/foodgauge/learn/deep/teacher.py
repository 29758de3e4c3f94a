"""SAM 2.1 outlines what is marked, and DINOv2 tells what looks alike. Neither is kept in the finder."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch

from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.learn.deep.cache import device
from foodgauge.learn.deep.graph import quickest_precision
from foodgauge.learn.deep.pretrained import PATCH_PX, load_dino, load_sam, normalised
from foodgauge.learn.frozen import MEAN
from foodgauge.vision import masks
from foodgauge.vision.tiles import tiles

TILE_PX = 512
"""Half of SAM's own size, which takes a fifth of the time."""
_SLACK = 1.25
"""A tile may show this much more than the zoom asks for, since tiles are then made alike in size."""
_AT_ONCE = 16


class Prompt(NamedTuple):
    x: float
    y: float
    size: tuple[float, float] | None = None
    """The width and the height of a box about the point."""
    without: tuple[float, float] | None = None
    """A point that the outline must leave out."""


class Proposal(NamedTuple):
    item: Item
    score: float
    """SAM's own estimate of the IoU, less the share of its mask that lies apart from the item."""
    is_cut: bool
    """Whether it runs out of its tile, and not only out of the photo."""


class Teacher:
    """A `folder` holds each network's files in a subfolder of its name, for a computer with no internet."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    @cached_property
    def sam(self) -> Any:
        sam = load_sam(self._folder)
        sam.backbone_feature_sizes = [(TILE_PX // stride,) * 2 for stride in (4, 8, 16)]
        sam.prompt_encoder.input_image_size = TILE_PX
        sam.prompt_encoder.image_embedding_size = sam.backbone_feature_sizes[-1]
        return sam

    @cached_property
    def dino(self) -> Any:
        return load_dino(self._folder, dynamic_img_size=True)

    def patches(self, picture: Array, zoom: float) -> Array:
        """DINOv2's features for a grid of patches that covers a picture, which is seen at about `zoom`."""
        rows, columns = (max(1, round(side * zoom / PATCH_PX)) for side in picture.shape[:2])
        small = masks.resized(picture, (columns * PATCH_PX, rows * PATCH_PX))
        grid, counts = np.zeros((rows, columns, self.dino.embed_dim), np.float32), np.zeros((rows, columns, 1))
        for tile in tiles(grid.shape, 40, 2):
            window = small[tuple(slice(side.start * PATCH_PX, side.stop * PATCH_PX) for side in tile.box)]
            with torch.inference_mode(), quickest_precision(device()):
                tokens = self.dino.forward_features(normalised(window))[0, 1:].float().cpu().numpy()
            grid[tile.box] += tokens.reshape(grid[tile.box].shape)
            counts[tile.box] += 1
        return np.asarray(grid / counts, np.float32)


class Outliner:
    """SAM on one picture at one zoom. Each tile is encoded when a prompt first falls in it."""

    def __init__(self, teacher: Teacher, picture: Array, zoom: float) -> None:
        self._sam, self._picture = teacher.sam, picture
        side = min(math.ceil(_SLACK * TILE_PX / max(zoom, 1e-6)), max(picture.shape[:2]))
        self._tiles = tiles(picture.shape, side, side // 9)
        self.zoom = TILE_PX / max(picture[self._tiles[0].box].shape[:2])
        self._embeddings: dict[int, tuple[Any, Array]] = {}

    def encode_next(self) -> int:
        """Encode one more tile before any prompt needs it. Returns how many are left."""
        left = [index for index in range(len(self._tiles)) if index not in self._embeddings]
        for index in left[:1]:
            self._decoded(index, [Prompt(*self._tiles[index].corner)])
        return max(len(left) - 1, 0)

    def proposals(self, prompts: Sequence[Prompt]) -> list[list[Proposal]]:
        """For each prompt SAM's three readings: from a part of a thing to a group of things, less any empty one."""
        groups: dict[tuple[int, bool, bool], list[int]] = {}
        for index, prompt in enumerate(prompts):
            tile = int(np.argmax([tile.depth_of(prompt.x, prompt.y) for tile in self._tiles]))
            groups.setdefault((tile, bool(prompt.size), bool(prompt.without)), []).append(index)
        found: dict[int, list[Proposal]] = {}
        for (tile, _, _), indices in groups.items():
            for first in range(0, len(indices), _AT_ONCE):
                some = indices[first : first + _AT_ONCE]
                found |= zip(some, self._decoded(tile, [prompts[index] for index in some]), strict=True)
        return [found[index] for index in range(len(prompts))]

    def _decoded(self, tile: int, prompts: list[Prompt]) -> list[list[Proposal]]:
        window, corner = self._picture[self._tiles[tile].box], np.array(self._tiles[tile].corner)
        with torch.inference_mode(), quickest_precision(device()):
            if tile not in self._embeddings:
                zoom = TILE_PX / max(window.shape[:2])
                size = [max(1, round(side * zoom)) for side in window.shape[1::-1]]
                rest = (0, TILE_PX - size[1], 0, TILE_PX - size[0])
                square = cv2.copyMakeBorder(masks.resized(window, size), *rest, cv2.BORDER_CONSTANT, value=MEAN)
                self._embeddings[tile] = (
                    self._sam.get_image_embeddings(normalised(square)),
                    np.divide(size, window.shape[1::-1]),
                )
            embeddings, step = self._embeddings[tile]

            def placed(points: Any) -> torch.Tensor:
                return torch.tensor((np.array(points) - corner + 0.5) * step - 0.5, dtype=torch.float32).to(device())[
                    None
                ]

            if prompts[0].size:
                boxes = [np.outer([-0.5, 0.5], prompt.size or ()) + prompt[:2] for prompt in prompts]
                given = {"input_boxes": placed(boxes).flatten(2)}
            else:
                points = placed(
                    [[prompt[:2], prompt.without] if prompt.without else [prompt[:2]] for prompt in prompts]
                )
                labels = torch.tensor([1, 0], device=device())[: points.shape[2]].expand(points.shape[:3])
                given = {"input_points": points, "input_labels": labels}
            output = self._sam(image_embeddings=embeddings, multimask_output=True, **given)
        logits, scores = (part[0].float().cpu().numpy() for part in (output.pred_masks, output.iou_scores))
        result = []
        for prompt, three, three_scores in zip(prompts, logits, scores, strict=True):
            point = None if prompt.size else np.subtract(prompt[:2], corner)
            readings = [_enlarged(one, 4 / step, window.shape, point) for one in three]
            proposals = []
            for (item, share), score in zip(readings, three_scores.tolist(), strict=True):
                if item:
                    moved = item.moved(*corner.tolist())
                    is_cut = _sides(item, window) > _sides(moved, self._picture)
                    proposals.append(Proposal(moved, score * share, is_cut))
            result.append(proposals)
        return result


def _sides(item: Item, picture: Array) -> int:
    """How many sides of a picture an item touches."""
    return sum((side.start == 0) + (side.stop == length) for side, length in zip(item.box, picture.shape, strict=False))


def _enlarged(logits: Array, step: Array, shape: tuple[int, ...], point: Array | None) -> tuple[Item | None, float]:
    """The piece of a coarse mask that holds the point, or else the largest, at full size. And its share of the mask."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
    if count == 1:
        return None, 0.0
    label = 0 if point is None else labels[tuple(np.minimum((point + 0.5) // step, len(labels) - 1).astype(int)[::-1])]
    label = label or 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    left, top, width, height, area = stats[label]
    start = np.maximum(step * (left - 1, top - 1), 0).astype(int)
    stop = np.minimum(np.ceil(step * (left + width + 1, top + height + 1)), shape[1::-1]).astype(int)
    if (stop <= start).any():
        return None, 0.0
    piece = np.where((labels == label) | (labels == 0), logits, -np.abs(logits))
    move = np.column_stack([np.diag(step), step * 0.5 - 0.5 - start])
    large = cv2.warpAffine(piece, move, (stop - start).tolist(), borderMode=cv2.BORDER_REPLICATE)
    item = masks.largest_in(masks.above(large, 0), *start.tolist())
    return item and masks.filled(item), float(area / stats[1:, cv2.CC_STAT_AREA].sum())
