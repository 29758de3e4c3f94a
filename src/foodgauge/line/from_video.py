"""A station from a video alone, and the file that keeps it for a live camera."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit

from foodgauge.core.errors import InputError
from foodgauge.core.recipe import Palette
from foodgauge.files.outputs import write_settings
from foodgauge.files.settings import name_beside
from foodgauge.line.choosing import choose_palette
from foodgauge.line.contact_sheet import MOST_TILES
from foodgauge.line.inspection import Inspector
from foodgauge.line.settings import LineStation
from foodgauge.line.survey import Survey, survey


@dataclass(frozen=True)
class VideoStation:
    station: LineStation
    seen: Survey
    assumptions: list[str]


def station_from(video: Path, taught: Mapping[str, Path], models: Sequence[Path], name: str | None) -> VideoStation:
    """`taught` may hold a `finder` and `parts`."""
    if not video.is_file():
        raise InputError(f"There is no video {video}. Check the name.")
    settings: dict[str, Any] = {"name": name or video.stem, **taught, "models": list(models)}
    settings |= {"camera": {"source": str(video.absolute())}, "crops": {"most": MOST_TILES}}
    belt: dict[str, Any] = {"direction": "right", "unmeasured": "pass"}
    # A mistake in a file shows before the video is read.
    inspector = Inspector(LineStation.parse(settings | {"belt": belt}, str(video)))
    seen = survey(video, inspector.recipe.region)
    belt |= {"direction": seen.direction, "frame_px": seen.size_px, "region": None if seen.fills_frame else seen.region}
    station, assumptions = LineStation.parse(settings | {"belt": belt}, str(video)), [seen.sentence]
    if inspector.finds_by_default and (palette := choose_palette(video, seen, station)):
        station = station.model_copy(update={"palette": palette})
        assumptions.append(
            "The belt is not plain, so the food was found by its colours, which differ from the belt's. That is"
            " good enough for a count. For sizes and masses, teach a finder."
        )
    return VideoStation(station, seen, assumptions)


def write_station(path: Path, found: VideoStation) -> None:
    station, (width, height) = found.station, found.seen.size_px

    def line(key: str, value: Any, comment: str = "") -> str:
        return tomlkit.dumps({key: value}).strip() + (f"  # {comment}" if comment else "")

    near = partial(name_beside, path)
    lines = ["# A belt, as `foodgauge line` found it in a video. Paths count from this file's folder."]
    lines += ["# Try it with `foodgauge check`, and run it with `foodgauge line`.", line("name", station.name)]
    lines += [line(key, near(file)) for key, file in (("finder", station.finder), ("parts", station.parts)) if file]
    lines += [line("models", list(map(near, station.models)))] if station.models else ['# models = ["mass.onnx"]']
    lines += [
        "",
        "[camera]",
        "# For a live camera in the same place, write these two lines in place of the third:",
        '# source = "usb:0"',
        f"# size_px = [{width}, {height}]",
        line("source", near(station.camera.source)),
        "",
        "[belt]",
        line("direction", station.belt.direction, "right, left, up, down, or degrees anticlockwise from the right"),
    ]
    if station.belt.region:
        lines += [line("region", station.belt.region, "the part that moves: left, top, width and height in pixels")]
    if station.belt.region or station.palette:
        lines += [line("frame_px", [width, height], "the size of frame that the pixels in this file hold for")]
    lines += [
        line("line_at", station.belt.line_at, "the counting line, as a share of the way along"),
        line("unmeasured", "pass", 'an item that is cut or in doubt is counted; with a gate, make this "reject"'),
        "# mm_per_px = 0.35  # a length on the belt over its length in the picture, for sizes in mm and for gates",
        "",
        "[crops]",
        line("most", MOST_TILES, "a picture of each item is kept, for the contact sheet"),
    ]
    write_settings(path, "\n".join(lines + _palette_lines(station.palette)) + "\n", "line")


def _palette_lines(palette: Palette | None) -> list[str]:
    if not palette:
        return []
    lines = [
        "",
        "# The colours of this food and this belt in this light, as L*, a* and b*. A taught finder replaces them.",
    ]
    lines += ["[palette]", f"item_px = {palette.item_px}  # the side of a square of an item's area"]
    for key, colours in (("food", palette.food), ("ground", palette.ground)):
        rows = [", ".join(map(str, map(list, colours[at : at + 5]))) for at in range(0, len(colours), 5)]
        lines += [f"{key} = [", *(f"    {row}," for row in rows), "]"]
    return lines
