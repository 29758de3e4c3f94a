"""A frame with what the line makes of it."""

import cv2
import numpy as np

from foodgauge.core.types import Array
from foodgauge.line.geometry import BeltGeometry
from foodgauge.line.inspection import Inspector
from foodgauge.line.settings import LineStation
from foodgauge.line.views import FrameScenes, View
from foodgauge.report.page import number
from foodgauge.vision.draw import overlay
from foodgauge.vision.pipeline import Scene

_LINE, _LANE = (255, 235, 0), (120, 255, 120)


def marked_up(frame: FrameScenes, geometry: BeltGeometry, inspector: Inspector, station: LineStation) -> Array:
    """Each item with its class, the counting line with the belt's direction, and the gates' lanes."""
    scene = frame.scene
    rows = [inspector.judge([View(frame, index, geometry.box(item))]) for index, item in enumerate(scene.items)]
    labels = []
    for row in rows:
        shown = [name for name in inspector.outputs[:1] if row.get(name) is not None]
        verdict = f"{row['class']} (reject)" if row["reject"] else str(row["class"])
        labels.append([verdict, *(f"{name} {number(float(row[name] or 0))}" for name in shown)])
    canvas = overlay(scene, labels, [str(row["flags"]) for row in rows], inspector.recipe.region, "")
    return with_lines(canvas, canvas.shape[1] / scene.picture.shape[1], geometry, station)


def glimpse(scene: Scene, geometry: BeltGeometry, station: LineStation) -> Array:
    """A small frame with outlines and lines alone, which is quick enough to draw during a run."""
    step = max(1, max(scene.picture.shape) // 700)
    canvas = scene.picture[::step, ::step].copy()
    cv2.polylines(canvas, [item.outline // step for item in scene.items], True, (0, 220, 255), 2)
    return with_lines(canvas, canvas.shape[1] / scene.picture.shape[1], geometry, station)


def with_lines(canvas: Array, zoom: float | Array, geometry: BeltGeometry, station: LineStation) -> Array:
    """Draw the counting line and the lanes on a frame that has been resized by `zoom`."""
    thickness = max(2, max(canvas.shape) // 500)

    def at(along: float, across: float) -> tuple[int, int]:
        x, y = np.rint(np.multiply(geometry.point(along, across), zoom)).astype(int).tolist()
        return x, y

    if station.count != "all":
        first, last = station.belt.line_ends
        cv2.line(canvas, at(geometry.line, first), at(geometry.line, last), _LINE, thickness, cv2.LINE_AA)
        if station.belt.direction is not None:
            across = (first + last) / 2 if geometry.is_oblique else first + 0.05
            tail, tip = at(geometry.line, across), at(geometry.line + 0.1 * geometry.length, across)
            cv2.arrowedLine(canvas, tail, tip, _LINE, thickness, cv2.LINE_AA, tipLength=0.3)
    for index, gate in enumerate(station.gate, 1):
        along = (1 - 0.015 * index) * geometry.length
        cv2.line(canvas, at(along, gate.lane[0] + 0.01), at(along, gate.lane[1] - 0.01), _LANE, 2 * thickness)
    return canvas
