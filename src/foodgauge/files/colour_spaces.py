"""The colour space that a photo declares, by a profile, by EXIF or by the code points of video, and its way to sRGB."""

import io
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms

from foodgauge.core.types import Array

_D65 = (0.3127, 0.3290)
_SRGB = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_PRIMARIES = {
    1: _SRGB,
    2: _SRGB,  # This stands for "unspecified".
    5: (0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    6: (0.630, 0.340, 0.310, 0.595, 0.155, 0.070),
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
"""The x and y of red, green and blue, by the code points of ITU-T H.273: 9 is BT.2020, and 12 is Display P3."""
_GAMMAS = {1: None, 2: None, 4: 2.2, 5: 2.8, 6: None, 8: 1.0, 13: None, 14: None, 15: None}
"""None is the curve of sRGB, with which viewers show stills that name a curve of television too."""


@dataclass(frozen=True)
class ColourSpace:
    primaries: tuple[float, ...] = _SRGB
    gamma: float | None = None

    def to_srgb(self, rgb: Array) -> Array:
        """Colours outside sRGB are clipped."""
        codes, linear = np.arange(256) / 255, np.linspace(0, 1, 2**16)
        decoded = np.where(codes <= 0.04045, codes / 12.92, ((codes + 0.055) / 1.055) ** 2.4)
        decoding = np.rint(65535 * (codes**self.gamma if self.gamma else decoded)).astype(np.uint16)
        encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
        encoding = np.rint(255 * encoded).astype(np.uint8)
        matrix = np.linalg.solve(_to_xyz(_SRGB), _to_xyz(self.primaries))
        result = np.empty_like(rgb)
        for top in range(0, len(rgb), 256):  # A strip at a time, which bounds the memory.
            result[top : top + 256] = encoding[cv2.transform(cv2.LUT(rgb[top : top + 256], decoding), matrix)]
        return result


ADOBE_RGB = ColourSpace((0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256)


def _to_xyz(primaries: tuple[float, ...]) -> Array:
    x, y = np.array([*primaries, *_D65]).reshape(4, 2).T
    xyz = np.array([x / y, np.ones(4), (1 - x - y) / y])
    return np.asarray(xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3]))


def declared_space(image: Image.Image, start: bytes) -> ColourSpace | None:
    """Of a photo without a profile. None for sRGB. `start` has the file's first bytes, where Pillow does not tell."""
    if nclx := image.info.get("nclx_profile"):
        points = nclx["color_primaries"], nclx["transfer_characteristics"]
    elif image.format in ("AVIF", "HEIF") and (at := start.find(b"colrnclx")) > 0:
        points = start[at + 9], start[at + 11]
    elif image.format == "PNG" and (at := start.find(b"\0\0\0\4cICP")) > 0:
        points = start[at + 8], start[at + 9]
    else:
        return ADOBE_RGB if _is_adobe_rgb(image.getexif()) else None
    if points[0] not in _PRIMARIES or points[1] not in _GAMMAS:
        raise ValueError("it has HDR colour, or another kind that can't be turned into sRGB")
    space = ColourSpace(_PRIMARIES[points[0]], _GAMMAS[points[1]])
    return None if space == ColourSpace() else space


def _is_adobe_rgb(exif: Image.Exif) -> bool:
    """By the DCF standard, a camera calls it uncalibrated and gives the index R03. Some write a colour space of 2."""
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    if tags.get(ExifTags.Base.ColorSpace) != 0xFFFF:
        return tags.get(ExifTags.Base.ColorSpace) == 2
    index = (
        exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) if ExifTags.IFD.Interop in tags else ""
    )
    primaries = np.array(exif.get(ExifTags.Base.PrimaryChromaticities, ()), float)
    return index == "R03" or (primaries.shape == (6,) and np.allclose(primaries, ADOBE_RGB.primaries, atol=0.005))


@lru_cache(maxsize=8)
def profile_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | bool:
    """True for sRGB itself. False for a profile that is broken or describes other data, which viewers ignore."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode == "RGB" and (source.profile.profile_description or "").startswith("sRGB IEC61966"):
            return True
        intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", intent)
    except (OSError, ImageCms.PyCMSError):
        return False
