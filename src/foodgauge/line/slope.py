"""Take out the tilt between the belt and the camera, so that each item is measured as on a level belt.

The level view has the same centre and the same scale there, as when the belt tilts about the point under the lens.
"""

import math
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from foodgauge.core.errors import InputError, PhotoError
from foodgauge.core.recipe import Calibration
from foodgauge.core.types import Array
from foodgauge.devices.inclinometer import Inclinometer
from foodgauge.line.geometry import BeltGeometry
from foodgauge.line.settings import MOST_SLOPE_DEG, SlopeSettings
from foodgauge.vision import masks
from foodgauge.vision.calibration import marker
from foodgauge.vision.pipeline import Scene

_MARKER_LOOKS = 9
"""The marker's place is the median of so many looks, and it may be hidden in as many."""


@dataclass(frozen=True)
class Tilt:
    degrees: float
    to_level: Array
    """The homography from the frame to the level view."""


def _about(centre: Array, homography: Array) -> Array:
    move = np.eye(3)
    move[:2, 2] = centre
    return np.asarray(move @ homography @ np.linalg.inv(move))


def tilt_by_angles(rise: Array, focal_px: float, centre: Array) -> Tilt:
    """`rise` holds the tangents of the angles by which the belt nears the camera, to the right and downward."""
    angle = math.atan(math.hypot(*rise))
    (x, y), cos = rise / math.tan(angle) if angle else (1, 0), math.cos(angle)
    turn = np.array([[x, y, 0], [-y, x, 0], [0, 0, 1]])
    untilt = np.array([[1, 0, 0], [0, cos, 0], [math.sin(angle) / focal_px, 0, cos]])
    return Tilt(math.degrees(angle), _about(centre, turn.T @ untilt @ turn))


def tilt_by_marker(corners: Array, centre: Array) -> Tilt:
    """A square in the belt's plane gives the level view, but for its scale and its turn.

    At the centre, a tilt shortens one direction by its cosine and leaves the other as it is.
    """
    to_plane = marker.to_plane((corners - centre).astype(np.float32), 1.0)
    to_plane /= to_plane[2, 2]
    _, (most, least), turn = np.linalg.svd(to_plane[:2, :2] - np.outer(to_plane[:2, 2], to_plane[2, :2]))
    stretch = turn.T @ np.diag([most, least]) @ turn
    untilt = np.block([[stretch / least, np.zeros((2, 1))], [to_plane[2:]]])
    return Tilt(math.degrees(math.acos(least / most)), _about(centre, untilt))


def level_scene(scene: Scene, tilt: Tilt) -> Scene:
    """The picture and its items in the level view, which is made large enough to hold all of the frame."""
    corners = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]], np.float32) * scene.picture.shape[1::-1]
    placed = cv2.perspectiveTransform(corners, tilt.to_level)[0]
    move = np.eye(3)
    move[:2, 2] = 4 - np.floor(placed.min(axis=0))
    to_level, size = move @ tilt.to_level, (np.ptp(placed, axis=0) + 10).astype(int).tolist()
    picture = cv2.warpPerspective(scene.picture, to_level, size, borderMode=cv2.BORDER_REPLICATE)
    scale = scene.scale
    if scale and scale.to_plane is not None:
        scale = replace(scale, to_plane=scale.to_plane @ np.linalg.inv(to_level))
    items = [masks.warped(item, to_level) for item in scene.items]
    return replace(scene, picture=picture, items=items, rows=[{} for _ in items], scale=scale)


class Slope:
    """The tilt of each frame, from whichever source the station names."""

    def __init__(self, settings: SlopeSettings, calibration: Calibration) -> None:
        self._settings, self._lens = settings, calibration.lens
        self.sensor: Inclinometer | None = None
        self._log = _read_log(settings.log) if settings.log else None
        self._corners, self._hidden = deque[Array](maxlen=_MARKER_LOOKS), 0
        height_mm, mm_per_px = settings.camera_height_mm or calibration.camera_height_mm, calibration.mm_per_px
        self._focal_px = settings.focal_px or (height_mm / mm_per_px if height_mm and mm_per_px else 0.0)
        if not (settings.marker or self._focal_px or self._lens):
            raise InputError(
                "To correct a slope, the lens's focal length is needed. Give camera_height_mm under [slope] and"
                " mm_per_px under [belt], or focal_px under [slope]."
            )

    def tilt_of(self, picture: Array, seconds: float, geometry: BeltGeometry) -> Tilt:
        """`seconds` count from a recording's start. Raises `PhotoError` while the slope is not known."""
        size, lens = np.array(picture.shape[1::-1]), self._lens
        zoom = size.max() / max(lens.size_px) if lens else 1
        centre = np.multiply(lens.centre_px, zoom) if lens else (size - 1) / 2
        if self._settings.marker:
            tilt = tilt_by_marker(self._marker_in(picture), centre)
        else:
            focal_px = self._focal_px or (lens.focal_px[0] * zoom if lens else 0)
            degrees = np.add((self._settings.along_deg, self._settings.across_deg), self._reading(seconds))
            tilt = tilt_by_angles(np.tan(np.radians(degrees.clip(-89, 89))) @ geometry.axes, focal_px, centre)
        # A wide lens may see the belt's horizon, where sizes can't be restored.
        depths = 1 + np.abs(tilt.to_level[2, :2]) @ size / 2 / (tilt.to_level[2] @ (*centre, 1)) * np.array([1, -1])
        if not (tilt.degrees <= MOST_SLOPE_DEG and depths.min() > 0.4):
            raise PhotoError(f"the slope reads {tilt.degrees:.0f}°, which is too steep to correct. Check [slope].")
        return tilt

    def _reading(self, seconds: float) -> Array:
        """In degrees, along and across."""
        if self._log:
            times, gravity = self._log
            if not times[0] - 1 <= seconds <= times[-1] + 1:
                raise PhotoError(f"the slope's log ends after {times[-1]:.0f} s. Give one of the whole video.")
            return _angles(np.array([np.interp(seconds, times, axis) for axis in gravity.T]))
        if not self.sensor:
            return np.zeros(2)
        values = self.sensor.values - self._settings.zero
        if self._settings.accelerometer:
            return _angles(values)
        return np.pad(values * self._settings.deg_per_count, (0, 2 - len(values)))

    def _marker_in(self, picture: Array) -> Array:
        found = marker.find_markers(picture)
        self._corners.extend(found[:1])
        self._hidden = 0 if found else self._hidden + 1
        if not self._corners or self._hidden > _MARKER_LOOKS:
            raise PhotoError("the marker that gives the slope is not in view. Fix it flat beside the items.")
        return np.asarray(np.median(self._corners, axis=0))


def _angles(gravity: Array) -> Array:
    """An accelerometer at rest reads upward. Its x lies along the belt, y across, and z points at the camera."""
    return np.asarray(np.degrees(np.arctan2(gravity[:2], gravity[2])))


def _read_log(path: Path) -> tuple[Array, Array]:
    """Its seconds, and the accelerations averaged over one."""
    from scipy.ndimage import uniform_filter1d

    from foodgauge.line.vibration import read_vibration_logs  # Sheets and spectra are slow to load.

    log = read_vibration_logs([path], ("ax", "ay", "az"), None, None, None)[0]
    if not 8 < np.linalg.norm(log.acceleration.mean(axis=0)) < 11.5:
        raise InputError(f"slope.log: {path} does not show gravity, so it gives no slope. Log the raw accelerations.")
    return log.seconds, uniform_filter1d(log.acceleration, max(round(log.rate_hz), 1), axis=0)
