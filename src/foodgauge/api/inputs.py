"""The sets of inputs that `train` compares."""

from collections.abc import Sequence

from foodgauge.core.recipe import Recipe
from foodgauge.vision import pipeline, shape

_CIRCULAR = ("hue_deg", "lab_hue_deg")
"""359 degrees lies beside 0, which no method here knows. a* and b* hold the same."""
_FEW_SIZES = {
    "area": ("area",),
    "body area": ("body_area",),
    "length and width": ("length", "width"),
    "body area and volume": ("body_area", "volume"),
}


def size_columns() -> frozenset[str]:
    return frozenset(shape.column(name, unit) for name in shape.SIZES for unit in ("px", "mm"))


def input_families(recipe: Recipe, scaled: bool) -> dict[str, tuple[str, ...]]:
    """A few sizes, each family of features alone, and all together."""
    unit = "mm" if scaled else "px"
    families: dict[str, tuple[str, ...]] = {
        family: tuple(name for name in pipeline.family_columns(family, recipe, unit) if name not in _CIRCULAR)
        for family in recipe.features
    }
    if len(families) > 1:
        families[" + ".join(families)] = sum(families.values(), ())
    if "shape" in families:
        few = {name: tuple(shape.column(size, unit) for size in sizes) for name, sizes in _FEW_SIZES.items()}
        families = few | families
    return families


def needed_features(recipe: Recipe, inputs: Sequence[str]) -> list[str]:
    """The families that a model must measure."""
    return [
        family
        for family in recipe.features
        if any(name in pipeline.family_columns(family, recipe, unit) for name in inputs for unit in ("px", "mm"))
    ]
