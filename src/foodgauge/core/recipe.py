"""How a picture becomes measured items. `docs/recipes.md` explains every key."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from foodgauge.core.errors import choices
from foodgauge.core.registry import FAMILIES, FINDERS
from foodgauge.core.settings import Positive, Settings, Size, plain_words

Channel = Literal["grey", "mean", "red", "green", "blue", "saturation", "value", "lab_l", "lab_a", "lab_b"]
Step = Literal["sharpen", "denoise", "equalise", "blur", "sobel"]
Pixels = Annotated[int, Field(ge=0, strict=True)]
Triple = tuple[float, float, float]


class Palette(Settings):
    """The colours of a food and of its ground, as L*, a* and b*. The ground's commonest comes first."""

    food: Annotated[tuple[Triple, ...], Field(min_length=1, max_length=64)]
    ground: Annotated[tuple[Triple, ...], Field(min_length=1, max_length=64)]
    item_px: Annotated[float, Field(ge=3, le=5000)]
    """The side of a square that has a typical item's area."""


class Finding(Settings):
    """How items are told from the background."""

    method: str | None = None
    """Without one it is `taught`, `palette` or `chain` where a key of that method is set, and else `plain`."""
    finder: str | None = Field(default=None, repr=False)
    parts: str | None = Field(default=None, repr=False)
    """These two are files from `foodgauge teach`, embedded as the background is."""
    background: str | None = Field(default=None, repr=False)
    """A photo of the empty background, embedded as a data URI so that it travels with the recipe."""
    frame_px: Size | None = None
    """The size of the whole frame, by which a taught finder that gets a region knows its resolution."""
    palette: Palette | None = None
    channel: Channel | None = None
    steps: tuple[Step, ...] = ()
    threshold: Literal["auto", "otsu", "metric"] | int = "auto"
    items_are: Literal["auto", "light", "dark"] = "auto"
    fill_holes: bool = True
    split: bool = True
    round_px: Annotated[float, Field(ge=8, strict=True)] | None = None
    """The width of round items that come in heaps."""
    dish: Literal["auto", "always", "never"] = "auto"
    min_area_px: Positive | None = None
    max_area_px: Positive | None = None
    dust_px: Positive | None = None
    """What a station knows to be too small for an item. An empty belt shows nothing else to judge its dust by."""

    _words = field_validator("method", "channel", "steps", "items_are", "dish", mode="before")(plain_words)

    @field_validator("threshold", mode="before")
    @classmethod
    def _level_or_name(cls, value: Any) -> Any:
        value = plain_words(value)
        if value not in ("auto", "otsu", "metric") and not (type(value) is int and 0 <= value <= 254):
            raise ValueError('must be "auto", "otsu", "metric" or a whole number from 0 to 254')
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_area_px and self.max_area_px and self.min_area_px >= self.max_area_px:
            raise ValueError("min_area_px must be below max_area_px")
        if self.method_name not in FINDERS:
            raise ValueError(f"there is no method '{self.method}'. {choices(self.method_name, FINDERS)}")
        if (self.method_name == "taught") != bool(self.finder):
            raise ValueError('method = "taught" and finder = "FILE.onnx" go together')
        if (self.method_name == "palette") != bool(self.palette):
            raise ValueError('method = "palette" and a table [find.palette] go together, and with no finder')
        if self.method_name != "chain" and self._has_chain_keys:
            raise ValueError('channel, steps, threshold and items_are belong to method = "chain"')
        return self

    @property
    def method_name(self) -> str:
        if self.palette and not (self.method or self.finder):
            return "palette"
        return self.method or ("taught" if self.finder else "chain" if self._has_chain_keys else "plain")

    @property
    def _has_chain_keys(self) -> bool:
        return bool(self.channel or self.steps or self.threshold != "auto" or self.items_are != "auto")


class Texture(Settings):
    """How a surface is read. The first five settings are those of the nine features."""

    levels: Annotated[int, Field(ge=2, le=256, strict=True)] = 32
    distances: Annotated[tuple[Annotated[int, Field(ge=1, le=64)], ...], Field(min_length=1, max_length=8)] = (1,)
    directions: Annotated[tuple[Literal[0, 45, 90, 135], ...], Field(min_length=1, max_length=4)] = (0, 45, 90, 135)
    normalised: bool = True
    equalise: bool = False
    mm_per_px: Positive | None = None
    """The resolution at which every family reads the surface. It needs a scale."""
    side_px: Annotated[int, Field(ge=32, le=2000, strict=True)] = 450
    """Without that, energy, spots and streaks are read with the item resized to the area of this square."""


Level = Annotated[int, Field(ge=1, le=255, strict=True)]


class Crop(Settings):
    """The square that a network sees around an item. `train` sets it."""

    size_px: Annotated[int, Field(ge=64, le=1024, strict=True)]
    least_px: Positive | None = None
    """Its least side in the photo, so that a small item looks small. Without one, every item fills it."""
    least_mm: Positive | None = None
    """The same, where there is a scale."""
    is_frame: bool = False
    """Whether it is the whole frame, with the other items painted out. That suits items that the frame cuts."""


class Lens(Settings):
    """OpenCV's pinhole model, for photos of `size_px` (width, height) or the same proportions."""

    size_px: Size
    focal_px: tuple[Positive, Positive]
    centre_px: tuple[float, float]
    distortion: tuple[float, float, float, float, float]


class Calibration(Settings):
    """How pixels become millimetres, and the camera's colours become true ones."""

    mm_per_px: Positive | None = None
    photo_px: Size | None = None
    """The size of the photos that `mm_per_px` holds for, where known."""
    dpi: float | Literal["file"] | None = None
    """Of a scan. With `file`, each file says its own."""
    marker_mm: Positive | None = None
    coin_mm: Positive | None = None
    coin_region: tuple[Pixels, Pixels, Pixels, Pixels] | None = None
    camera_height_mm: Positive | None = None
    outline_height_mm: Annotated[float, Field(ge=0, strict=True)] | None = None
    lens: Lens | None = None
    colour_card: bool = False
    colour_matrix: tuple[Triple, Triple, Triple] | None = None
    background_rgb: tuple[Level, Level, Level] | None = None
    """The background's usual colour. A small change of it is taken for one of the light, and undone."""

    @field_validator("dpi", mode="before")
    @classmethod
    def _number_or_file(cls, value: Any) -> Any:
        value = plain_words(value)
        if value not in (None, "file") and not (re.fullmatch(r"\d{1,6}(\.\d*)?", str(value)) and float(value) > 0):
            raise ValueError('must be a number above zero, or "file"')
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(value is not None for value in (self.mm_per_px, self.dpi, self.marker_mm, self.coin_mm)) > 1:
            raise ValueError("give only one of mm_per_px, dpi, marker_mm and coin_mm")
        if sum(map(bool, (self.colour_card, self.colour_matrix, self.background_rgb))) > 1:
            raise ValueError("give only one of colour_card and colour_matrix, or background_rgb")
        if self.outline_height_mm is not None and self.outline_height_mm >= (self.camera_height_mm or 0):
            raise ValueError("outline_height_mm needs a camera_height_mm that is greater")
        return self

    @property
    def has_scale(self) -> bool:
        return bool(self.mm_per_px or self.dpi or self.marker_mm or self.coin_mm)


class Recipe(Settings):
    """Region, calibration, segmentation and features. `Recipe()` is the default."""

    features: tuple[str, ...] = ("shape", "colour")
    whole_frame: bool = False
    region: tuple[Pixels, Pixels, Pixels, Pixels] | None = None
    """Left, top, width and height."""
    reference_lab: Triple | None = None
    find: Finding = Field(default_factory=Finding)
    texture: Texture = Field(default_factory=Texture)
    crop: Crop | None = None
    calibration: Calibration = Field(default_factory=Calibration)

    @model_validator(mode="before")
    @classmethod
    def _whole_frame_once(cls, settings: Any) -> Any:
        """`method = "whole_frame"` is another way to write `whole_frame = true`."""
        find = settings.get("find") if isinstance(settings, Mapping) else None
        if isinstance(find, Mapping) and plain_words(find.get("method")) == "whole_frame":
            return merged(settings, {"whole_frame": True, "find": {"method": None}})
        return settings

    @field_validator("features", mode="before")
    @classmethod
    def _families(cls, value: Any) -> Any:
        words = plain_words(value.split(",") if isinstance(value, str) else value)
        words = list(FAMILIES) if words == ["all"] else words
        if not isinstance(words, list) or not words:
            raise ValueError(f"must list some of {', '.join(FAMILIES)}")
        for word in words:
            if word not in FAMILIES:
                raise ValueError(f"has the unknown family '{word}'. {choices(str(word), FAMILIES)}")
        return [family for family in FAMILIES if family in words]

    @field_validator("region")
    @classmethod
    def _not_empty(cls, region: tuple[int, ...] | None) -> tuple[int, ...] | None:
        if region and min(region[2:]) < 2:
            raise ValueError("is [left, top, width, height], and needs a width and height of 2 or more")
        return region

    def settings(self) -> dict[str, Any]:
        """What was set, as plain data."""
        return self.model_dump(mode="json", exclude_unset=True)

    def changed(self, source: str = "option", /, **changes: Any) -> "Recipe":
        """A copy with other settings. A section is given as a dict of the keys to change."""
        return Recipe.parse(merged(self.settings(), changes), source)

    def with_finder(self, embedded: str) -> "Recipe":
        """A copy in which a taught finder replaces whichever way of finding there was."""
        kept = ("parts", "min_area_px", "max_area_px", "fill_holes")
        find = {key: value for key, value in self.settings().get("find", {}).items() if key in kept}
        return Recipe.parse(self.settings() | {"whole_frame": False, "find": find | {"finder": embedded}}, "--finder")

    def with_scale(self, source: str = "option", /, **scale: Any) -> "Recipe":
        """A copy in which `scale` replaces whichever source of scale there was."""
        none = dict.fromkeys(("mm_per_px", "photo_px", "dpi", "marker_mm", "coin_mm"))
        return self.changed(source, calibration=none | scale)


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay changes over settings, section by section."""
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if both else value
    return result


NAMED: dict[str, dict[str, Any]] = {
    "default": {},
    "radish": {"find": {"channel": "grey", "steps": ["sharpen", "denoise", "equalise", "blur"], "threshold": "otsu"}},
    "cantaloupe": {"find": {"channel": "mean", "threshold": "metric", "fill_holes": True, "split": False}},
    "yuba": {
        "features": ["texture"],
        "find": {"channel": "grey", "steps": ["blur", "sobel"], "threshold": "otsu"},
        "texture": {"directions": [0, 45], "normalised": False, "equalise": True},
    },
}
"""The settings of the recipes that have a name."""
