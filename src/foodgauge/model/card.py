"""The card in a model file: all that is needed to use the graph, and to judge it."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_serializer, model_validator

from foodgauge.core.recipe import Recipe
from foodgauge.core.settings import Size
from foodgauge.core.types import Array

FORMAT = 2
LEVEL = 0.9


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True, protected_namespaces=())


def in_view(name: str, view: str) -> str:
    """The name of a measurement in a named view."""
    return f"{name} ({view})" if view else name


class Input(_Part):
    """One column of the graph's input, with the range that training saw."""

    name: str
    low: float
    high: float
    from_sheet: bool = False
    is_size: bool = False
    view: str = ""
    """Where the views have names, the one in which it is measured."""

    @property
    def column(self) -> str:
        return in_view(self.name, self.view)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low > self.high:
            raise ValueError("a range ends below its beginning")
        return self


class Interval(_Part):
    """prediction -+ reach, or where it is `relative`, prediction * exp(-+ reach)."""

    level: float = LEVEL
    reach: Annotated[float, Field(ge=0)]
    relative: bool
    shared: Annotated[float, Field(ge=0, le=100)] | None = None
    """For a model of totals: the relative reach of a tray's total, all of which its items may share."""

    def around(self, predicted: Array) -> tuple[Array, Array]:
        if self.relative:
            return predicted * math.exp(-self.reach), predicted * math.exp(self.reach)
        return predicted - self.reach, predicted + self.reach


class Bands(_Part):
    """Grades of a score. Each cut belongs to the band above it."""

    cuts: Annotated[tuple[float, ...], Field(min_length=1)]
    names: tuple[str, ...]

    @model_validator(mode="after")
    def _one_name_each(self) -> Self:
        if len(self.names) != len(self.cuts) + 1:
            raise ValueError("each band needs a name")
        return self

    def index(self, scores: Array) -> Array:
        """A mean of 7 that came out as 6.999999999999999 is still 7."""
        return np.searchsorted(self.cuts, np.round(scores, 9), side="right")


class Network(_Part):
    backbone: str
    blocks: int
    frozen: int
    layers: tuple[str, ...]
    """The blocks whose outputs are named layer1, layer2... in the graph."""
    tuning: dict[str, float]
    beside: str = ""
    """The frozen backbone that a fine-tuned one is blended with."""


class Views(_Part):
    """For a model that takes all photos of a specimen together."""

    column: str
    names: tuple[str, ...] = ()
    """Those that are kept apart, such as top and side."""
    least: int = 1
    """Nine specimens in ten had so many photos in training."""

    def weights(self, names: Sequence[str]) -> Array:
        """A row for each named view, or one row, that averages its photos. A view without a photo has zeros."""
        members = np.array([[name == wanted or not wanted for name in names] for wanted in self.names or ("",)], float)
        return np.asarray(members / np.maximum(members.sum(axis=1, keepdims=True), 1))


class Photos(_Part):
    """What the training photos were like."""

    sizes_px: tuple[Size, ...] = ()
    background_lab: tuple[tuple[float, float, float], tuple[float, float, float]] | None = None
    """The lowest and the highest."""
    edge_px: float | None = None
    """The width of the items' edges, which nine photos in ten stayed under."""
    area_px: tuple[float, float] | None = None
    """The 5th and the 95th percentile of the items' areas."""
    digests: tuple[str, ...] = ()
    zoom: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The focal length in mm, its 35 mm equivalent and the digital zoom, by EXIF. 0 is unknown."""
    cut_sides: tuple[str, ...] = ()
    """The sides of the frame that cut nearly all items, so that the model has learnt them so."""
    border_lab: tuple[tuple[float, float, float], tuple[float, float, float]] | None = None
    """For a model that a small change of light misleads: the lowest and the highest colour of the frame's rim."""
    are_bunches: bool = False
    """Whether nearly all items looked like clumps, as bunches of grapes do."""

    def usual_flags(self, sides: Sequence[str]) -> set[str]:
        """The flags that say nothing new of an item that touches these sides of the frame."""
        usual = {"clump"} if self.are_bunches else set()
        return usual | {"edge"} if self.cut_sides and set(sides) <= set(self.cut_sides) else usual


class Card(_Part):
    format: int = FORMAT
    model_id: str = ""
    foodgauge: str
    """The version that trained it."""
    target: str
    task: Literal["number", "class", "anomaly"] = "number"
    classes: tuple[str, ...] = ()
    ordered: bool = False
    """Whether the classes are grades, lowest first."""
    score_range: tuple[float, float] | None = None
    bands: Bands | None = None
    judges: tuple[str, ...] = ()
    """The sheet's columns that gave the target: one a judge, or the one that names the judges."""
    sound: tuple[str, ...] = ()
    """The labels that an anomaly model learnt."""
    false_reject: float | None = None
    method: str
    inputs: tuple[Input, ...] = ()
    network: Network | None = None
    """A network takes the recipe's crops."""
    views: Views | None = None
    recipe: Recipe
    interval: Interval | None = None
    validation: dict[str, Any]
    photos: Photos = Field(default_factory=Photos)
    group: str | None = None
    seed: int = 0
    note: str = ""
    units: dict[str, str] = Field(default_factory=dict)
    """Of the target and the inputs whose names have none, where the sheet gave them."""
    least: float | None = None
    """For a quantity that can't be negative: no prediction and no interval goes below this."""
    rows: tuple[Annotated[str, Field(pattern="^[0-9a-f]{1,16}$")], ...] = ()
    """For a model without photos: the digest of each training row."""
    assumptions: tuple[str, ...] = ()

    @field_serializer("recipe")
    def _every_setting(self, recipe: Recipe) -> dict[str, Any]:
        """Defaults too, so that a later change of a default leaves this model as it was."""
        return recipe.model_dump(mode="json", exclude_none=True)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        needs = {"number": self.interval, "class": self.classes, "anomaly": self.network and self.sound}
        if [task for task, given in needs.items() if given] != [self.task]:
            raise ValueError("a number needs an interval, a class the list of classes, and an anomaly the sound labels")
        if not (self.inputs or self.network) or (self.network and not self.recipe.crop):
            raise ValueError("a model takes inputs, crops or both")
        if not {entry.view for entry in self.inputs} <= set((self.views and self.views.names) or ("",)):
            raise ValueError("an input is of a view that the model lacks")
        if len({entry.column for entry in self.inputs}) < len(self.inputs):
            raise ValueError("an input is named twice")
        return self

    @property
    def output_columns(self) -> tuple[str, ...]:
        if self.sound:
            return "anomaly_score", "anomaly"
        endings = ("_confidence",) if self.classes else ("_low", "_high", "_grade") if self.bands else ("_low", "_high")
        shared = ("_shared",) if self.interval and self.interval.shared is not None else ()
        return self.target, *(self.target + ending for ending in (*endings, *shared))

    @property
    def reads_pixels(self) -> bool:
        """Whether it takes an item's size in pixels."""
        in_pixels = any("_px" in entry.name and not entry.from_sheet for entry in self.inputs)
        crop = self.recipe.crop
        return in_pixels or bool(crop and (crop.least_px or (crop.is_frame and not self.recipe.calibration.has_scale)))

    @property
    def reads_millimetres(self) -> bool:
        """Whether it needs a scale."""
        in_mm = any("_mm" in entry.name and not entry.from_sheet for entry in self.inputs)
        return in_mm or bool(self.recipe.texture.mm_per_px or (self.recipe.crop and self.recipe.crop.least_mm))

    @property
    def limits(self) -> tuple[float, float]:
        """A predicted score and its interval stay within these."""
        return self.score_range or (-math.inf if self.least is None else self.least, math.inf)
