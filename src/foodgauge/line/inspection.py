"""From an item's views to its measurements, each model's answer, and its class."""

import logging
import math
import re
import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foodgauge.core import flags
from foodgauge.core.errors import InputError, PhotoError, choices, listing
from foodgauge.core.item import Item
from foodgauge.core.recipe import Finding, Recipe
from foodgauge.core.taught import FinderCard
from foodgauge.core.types import Array, Row
from foodgauge.files.graphs import opened
from foodgauge.files.names import converted, folded, key, quantity_of, unit_of
from foodgauge.line.rules import Rules
from foodgauge.line.settings import LineStation
from foodgauge.line.views import View, centring_weights
from foodgauge.model.card import Card, Photos
from foodgauge.model.file import ModelFile
from foodgauge.model.predict import is_other_resolution, prediction_from_views
from foodgauge.vision import crop, masks, pipeline
from foodgauge.vision.features import needs_scale, parts
from foodgauge.vision.pipeline import Scene
from foodgauge.vision.relevance import irrelevant_flags, sides_touched

log = logging.getLogger(__name__)

OUTCOME = ("id", "time", "class", "reject", "gate", "flags")
UNMEASURED, PASS, REJECT = "unmeasured", "pass", "reject"
_CRUMB = 0.02
_DUST = 1e-4
"""Until an item has passed, what covers less than this share of the frame is dust."""
_MASS_WORDS = {"mass", "weight", "wt", "bodyweight", "masse", "massa", "masa", "gewicht", "peso", "poids", "berat"}
_MASS_WORDS |= {"重量", "质量"}
_PART_WORDS = {"loss", "lost", "gain", "change", "error", "dry", "dried", "water", "sugar", "fat", "per", "1000", "100"}
_PART_WORDS |= {"peel", "skin", "shell", "yolk", "albumen", "pulp", "flesh", "juice", "meat", "waste", "tare"}


def is_item_mass(target: str) -> bool:
    """Whether a name says that it is the mass of a whole item, and not that of a part, a loss or something else.

    >>> [is_item_mass(name) for name in ("Weight (g)", "eggMass_kg", "firmness_kg", "weight_loss_g", "dry_mass_g")]
    [True, True, False, False, False]
    """
    words = set(key(re.sub("(?<=[a-z])(?=[A-Z])", "_", target)).split("_"))
    return not words.isdisjoint(_MASS_WORDS) and words.isdisjoint(_PART_WORDS)


def mass_kg(row: Row, mass: tuple[str, float] | None) -> float:
    """`mass` is a column and its unit in kg. The mass of an unmeasured item is unknown, and counts as none."""
    return float(row.get(mass[0]) or 0) * mass[1] if mass and row["class"] != UNMEASURED else 0.0


def _finding(recipe: Recipe) -> Finding:
    """Parts change no outline."""
    return recipe.find.model_copy(update={"parts": None})


@dataclass(frozen=True)
class _StationModel:
    """A model, with its recipe as this station uses it."""

    file: ModelFile
    recipe: Recipe
    columns: dict[str, str]
    """Its outputs, and their names in a record."""


class Inspector:
    def __init__(self, station: LineStation) -> None:
        self._station, self.files = station, [ModelFile.read(path) for path in station.models]
        self.finder = next((file for file in self.files if not file.card.recipe.whole_frame), None)
        """The first model that takes items."""
        base = station.recipe or (self.finder or next(iter(self.files), None) or Recipe())
        recipe = base if isinstance(base, Recipe) else base.card.recipe
        if recipe.whole_frame and station.count != "all":
            recipe = recipe.changed(whole_frame=False)
        features = recipe.features if recipe.whole_frame else sorted({"shape", *recipe.features})
        recipe = recipe.changed(features=features, crop=None, region=station.belt.region or recipe.region)
        recipe = recipe if recipe.whole_frame else station.finding(recipe)
        self.recipe = recipe.with_scale(mm_per_px=station.belt.mm_per_px) if station.belt.mm_per_px else recipe
        self._models = list(map(self._applied, self.files))
        self.trained = self._as_seen_here(self.finder.card) if self.finder else None
        trained = self.trained.area_px if self.trained else None
        self._areas = deque(trained[:1] * 10 if trained else (), maxlen=25)

        outputs = [name for model in self._models for name in model.columns.values()]
        if twice := [name for name in outputs if outputs.count(name) > 1]:
            raise InputError(
                f"Two of the station's models give '{twice[0]}'. Keep one, or train it under another name."
            )
        sizes = pipeline.columns(self.recipe, self.recipe.calibration.has_scale)
        identity = ["model_id"] if self.files else []
        kinds = pipeline.text_columns(self.recipe)
        slope = ["slope_deg"] if station.slope else []
        self.columns = list(dict.fromkeys([*OUTCOME, *outputs, "frame", "views", *kinds, *sizes, *slope, *identity]))
        self.labels = {
            model.columns[card.target if card.classes else f"{card.target}_grade"]: card.classes or card.bands.names  # type: ignore[union-attr]
            for model in self._models
            if (card := model.file.card).classes or card.bands
        }
        for name in kinds:
            self.labels.setdefault(name, opened(self.recipe.find.finder or "", FinderCard).card.kinds)
        self.numbers = [name for name in self.columns[len(OUTCOME) :] if name not in (*self.labels, "model_id")]
        self.outputs = [name for name in outputs if name in self.numbers]
        self._rules = Rules(station.rule, [*self.numbers, *self.labels, "flags"], self.labels)
        self.mass = self._mass_column()
        """The column that holds the mass, and its unit in kg."""
        unruled = next(iter(self.labels.values()), (PASS,))
        self.classes = list(dict.fromkeys([*(rule.name or REJECT for rule in station.rule), *unruled, UNMEASURED]))

    @property
    def finds_by_default(self) -> bool:
        """Whether nobody has chosen how items are found."""
        find = self.recipe.find
        return find.method_name == "plain" and not (find.method or find.background or self.recipe.whole_frame)

    @property
    def assumptions(self) -> list[str]:
        """A size depends a little on how an outline is drawn, and a mass three times as much."""
        ways = {"finder", "palette"}
        return [
            f"{model.file.name} gets the station's outlines, though it was trained on those of another finder. Check a"
            " few items by hand, or train it with this one."
            for model in self._models
            if model.recipe.find.model_dump(include=ways) != model.file.card.recipe.find.model_dump(include=ways)
        ]

    @property
    def shown(self) -> list[str]:
        """The columns to write beside an item in a picture."""
        lengths: list[str] = [name for name in ("length_mm", "length_px") if name in self.columns]
        shares = [f"{name}_pct" for name in parts.names_in(self.recipe)[-1:]]
        return self.outputs[:1] or shares or lengths[:1]

    def _mass_column(self) -> tuple[str, float] | None:
        """A unit of mass does not make a mass: firmness is given in kg too."""
        cards = [(model.file.card, model.columns) for model in self._models if model.file.card.task == "number"]
        columns = {
            card.target: names[card.target] for card, names in cards if quantity_of(unit_of(card.target)) == "mass"
        }
        if wanted := self._station.belt.mass:
            targets = [target for target in columns if key(target) == key(wanted)]
            if not targets:
                raise InputError(f"belt.mass: no model gives '{wanted}' in g or kg. {choices(wanted, columns)}")
        else:
            targets = [target for target in columns if is_item_mass(target)]
        if columns and not targets:
            text = (
                "'%s' is not taken for an item's mass, so there is no total. If it is, give mass = \"%s\" under [belt]."
            )
            log.warning(text, first := next(iter(columns)), first)
        return (columns[targets[0]], converted(1, unit_of(targets[0]), "kg")) if targets else None

    def _as_seen_here(self, card: Card) -> Photos:
        """What the training photos were like, in this station's pixels."""
        theirs, ours, photos = card.recipe.calibration.mm_per_px, self.recipe.calibration.mm_per_px, card.photos
        if not (theirs and ours and photos.area_px) or theirs == ours:
            return photos
        areas = tuple(area * (theirs / ours) ** 2 for area in photos.area_px)
        return photos.model_copy(update={"area_px": areas, "edge_px": None})

    def scene_in(self, picture: Array) -> Scene:
        """In a photo, crumbs are known by the items beside them. An empty belt needs the memory of an item's size."""
        recipe, least_px = self.recipe, 0.0
        if not (recipe.find.min_area_px or self._station.count == "all"):
            least_px = _CRUMB * statistics.median(self._areas) if self._areas else _DUST * picture[..., 0].size
        if least_px and recipe.find.method_name == "plain":  # A finder is made for each value, so they go in steps.
            find = recipe.find.model_copy(update={"dust_px": 2 ** math.floor(math.log2(least_px))})
            recipe = recipe.model_copy(update={"find": find})
        scene = pipeline.locate(picture, recipe)
        if "not_plain" in scene.flags:
            raise PhotoError(flags.MEANINGS["not_plain"], "not_plain")
        scene = self._without_harmless_flags(scene, self.recipe, self._models)
        items = [item for item in scene.items if item.area_px >= least_px]
        return replace(scene, items=items, rows=[{} for _ in items])

    def _without_harmless_flags(self, scene: Scene, recipe: Recipe, models: Sequence[_StationModel]) -> Scene:
        """As on the bench, a flag goes where it bears on nothing that is measured, or every model has learnt it."""
        irrelevant = irrelevant_flags(recipe).intersection(*(irrelevant_flags(model.recipe) for model in models))
        trained = [model.file.card.photos for model in models if not model.recipe.whole_frame]

        def cleared(item: Item) -> Item:
            usual = [photos.usual_flags(sides_touched(item, scene.picture, recipe)) for photos in trained]
            harmless = irrelevant | (set.intersection(*usual) if usual else set())
            return replace(item, flags=tuple(flag for flag in item.flags if flag not in harmless))

        return replace(scene, items=[cleared(item) if item.flags else item for item in scene.items])

    def remember(self, view: View) -> None:
        """The size of an item that has been counted."""
        if view.is_whole:
            self._areas.append(view.item.area_px)

    def class_named(self, name: str, place: str) -> str:
        known = {folded(label): label for label in self.classes}
        if folded(name) not in known:
            raise InputError(f"{place}: no rule gives the class '{name}'. {choices(name, self.classes)}")
        return known[folded(name)]

    def _applied(self, file: ModelFile) -> _StationModel:
        card, recipe, ours = file.card, file.card.recipe, self.recipe.calibration
        if card.views and card.views.names:
            raise InputError(f"{file.name} takes the views {listing(card.views.names)}, and a belt has one camera.")
        if recipe.calibration.lens not in (None, ours.lens):
            raise InputError(
                f"{file.name} corrects another lens than the station's recipe does. Train it with that one."
            )
        if self._station.belt.mm_per_px or (ours.has_scale and not recipe.calibration.has_scale):
            recipe = recipe.with_scale(
                **ours.model_dump(include={"mm_per_px", "photo_px", "dpi", "marker_mm", "coin_mm"})
            )
        if not recipe.whole_frame:
            # A model keeps the parts that it was trained with.
            recipe = self._station.model_copy(update={"parts": None} if recipe.find.parts else {}).finding(recipe)
        if self._station.belt.region:
            recipe = recipe.changed(region=self._station.belt.region)
        given = pipeline.columns(recipe, recipe.calibration.has_scale)
        for name in [entry.name for entry in card.inputs] + (["mm_per_px"] if needs_scale(recipe) else []):
            if name not in given:
                is_size = name in pipeline.columns(recipe, True)
                remedy = "Give mm_per_px under [belt]." if is_size else "Train it on photos alone."
                raise InputError(f"{file.name} takes '{name}', which this station's camera does not give. {remedy}")
        rest = {"features", "crop"}
        is_same = recipe.model_dump(exclude=rest) == self.recipe.model_dump(exclude=rest)
        if is_same and not recipe.crop and set(recipe.features) <= set(self.recipe.features):
            recipe = self.recipe
        else:
            recipe = recipe.changed(calibration={"lens": None})  # the frame is corrected already
        is_taken = card.target in (*OUTCOME, "frame", "views", *pipeline.columns(self.recipe, True))
        columns = {name: f"model_{name}" if is_taken else name for name in card.output_columns}
        return _StationModel(file, recipe, columns)

    def trained_on_other_size(self, frame_px: tuple[int, int]) -> list[ModelFile]:
        """Its models that would measure nothing in such frames. One that learnt from crops knows no frame size."""
        of_items = [file for file in self.files if not file.card.recipe.whole_frame]
        of_frames = [file for file in of_items if len(file.card.photos.sizes_px) <= 3]
        return [file for file in of_frames if is_other_resolution(file.card, frame_px)]

    def judge(self, views: Sequence[View], more_flags: str = "") -> Row:
        """An item is `unmeasured` without a whole view, without an answer from every model, or when it is in doubt."""
        row: Row = {"flags": more_flags}
        is_measured = bool(views) and views[0].is_whole
        if views:
            frame, (x, y) = views[0].frame, views[0].item.centroid
            measured = pipeline.row_of(frame.levelled(frame.scene), self.recipe, views[0].index)
            if frame.tilt:  # the place is still that in the frame
                measured = measured | {
                    "x_px": round(x, 3),
                    "y_px": round(y, 3),
                    "slope_deg": round(frame.tilt.degrees, 2),
                }
            row = {name: value for name, value in measured.items() if name != "number"} | {"views": len(views)}
            row["flags"] = flags.join(row["flags"], more_flags)
            row["model_id"] = ";".join(file.card.model_id for file in self.files) or None
            for model in self._models:
                answer = self._answer(model, views)
                row["flags"], is_measured = flags.join(row["flags"], answer.pop("flags")), is_measured and bool(answer)
                row |= {model.columns[name]: value for name, value in answer.items()}
        if not is_measured or flags.in_doubt(row["flags"]):
            is_reject = self._station.belt.unmeasured == REJECT or self._rules.rejects_for_flags(row)
            return {"class": UNMEASURED, "reject": int(is_reject), **row}
        if rule := self._rules.first(row):
            return {"class": rule.name or REJECT, "reject": int(rule.reject), **row}
        return {"class": next((row[name] for name in self.labels), PASS), "reject": 0, **row}

    def _answer(self, model: _StationModel, views: Sequence[View]) -> Row:
        card, inputs, crops, words = model.file.card, list[Array](), list[Array](), ""
        # A network's time is better spent on the next item, so it gets no more views than it learnt from.
        for view in views[: card.views.least if card.views else 1] if card.network else views:
            try:
                scene, index = self._seen_by(model, view)
            except PhotoError as error:
                words = flags.join(words, error.flag)
                continue
            row = pipeline.row_of(scene, model.recipe, index)
            words = words if inputs else flags.join(words, row["flags"])
            if np.isfinite(values := np.array([row.get(entry.name) for entry in card.inputs], float)).all():
                inputs.append(values)
                crops.extend(pipeline.crops_in(scene, model.recipe, [index]) if card.network else ())
        if not inputs or (flags.in_doubt(words) and views[0].is_whole):
            return {"flags": flags.join(words, "missing_input")}
        is_number = card.task == "number" and not (card.network or card.views) and len(inputs) == len(views) > 1
        if is_number and (weights := centring_weights(views)) is not None:
            inputs = [weights @ np.array(inputs)]
        answer = prediction_from_views(model.file, np.array(inputs), np.array(crops) if crops else None)
        return answer | {"flags": flags.join(words, answer["flags"])}

    def _seen_by(self, model: _StationModel, view: View) -> tuple[Scene, int]:
        """The item as the model's own recipe finds it. A model of whole frames gets the square around it."""
        recipe, frame = model.recipe, view.frame
        if recipe is self.recipe:
            return frame.levelled(frame.scene), view.index
        if recipe.whole_frame and not self.recipe.whole_frame:
            level = frame.levelled(frame.scene)
            window = crop.window_of(item := level.items[view.index], 0, False)
            square = crop.crop_of(level.picture, item, window, window.side, level.items)
            return pipeline.locate(square, recipe.changed(region=None, calibration={"photo_px": None})), 0
        is_found = (_finding(recipe), recipe.whole_frame) == (_finding(self.recipe), self.recipe.whole_frame)
        if recipe not in frame.by_recipe:
            found = frame.scene.items if is_found else None
            located = pipeline.locate(frame.scene.picture, recipe, found=found)
            frame.by_recipe[recipe] = self._without_harmless_flags(located, recipe, [model])
        scene = frame.by_recipe[recipe]
        if is_found:
            return frame.levelled(scene), view.index
        shares = [masks.shared_px(view.item, item) / max(view.item.area_px, item.area_px) for item in scene.items]
        if max(shares, default=0) < 0.6:
            raise PhotoError("the model's recipe does not find this item", "no_item")
        return frame.levelled(scene), int(np.argmax(shares))
