"""The reports of `teach`: what was learnt from, what was distrusted, and the score on held-out marks."""

from collections.abc import Collection, Mapping, Sequence

import cv2
import numpy as np

from foodgauge.core.errors import counted, listing
from foodgauge.core.item import Item
from foodgauge.core.taught import FinderCard, PartsCard
from foodgauge.core.types import Array
from foodgauge.files.photos import encode
from foodgauge.learn.practice import Lesson
from foodgauge.report.page import Gallery, Page, Section, Table, Text, share
from foodgauge.vision import draw

_MARKED, _FOUND, _DISTRUSTED, _NOT_FOOD = (0, 220, 255), (60, 255, 60), (255, 110, 0), (230, 0, 230)
_MOST_DOUBTS = 60
Pictures = list[tuple[bytes | None, Sequence[str]]]


def finder_summary(card: FinderCard, found: int, distrusted: int) -> str:
    text = f"Learnt from {counted(card.items, 'item')} in {counted(card.photos, 'photo')}"
    text += f", of which {found:,} were found by their likeness" if found else ""
    text += f"; {counted(distrusted, 'outline')} distrusted and left out." if distrusted else "."
    figures = card.validation
    if "f1" not in figures:
        return f"{text} It has no score, since no photo could be held out: mark each kind in two photos or more."
    text += (
        f" On {counted(int(figures['photos']), 'held-out photo')}: F1 {figures['f1']:.2f}"
        f" ({figures['right']:.0f} right, {figures['false']:.0f} false, {figures['missed']:.0f} missed)"
    )
    text += f", median error of area {share(figures['area_error'])}" if "area_error" in figures else ""
    return text + (
        f", kind {figures['kinds_right']:.0%} right." if len(card.kinds) > 1 and "kinds_right" in figures else "."
    )


def finder_page(
    card: FinderCard,
    lessons: Sequence[Lesson],
    found: Collection[Item],
    doubts: Mapping[Item, str],
    held_out: Sequence[tuple[Lesson, Sequence[Item]]],
    to_mark: Pictures,
    method: str,
) -> Page:
    is_wide = card.items > 2 * len(lessons)
    learnt, distrusted, side_px = Pictures(), Pictures(), 1400 if is_wide and len(lessons) <= 30 else 600
    for lesson in lessons:
        picture, unsure = lesson.read(), [item for item in lesson.unsure if item in doubts]
        lines = [(item, _FOUND if item in found else _MARKED) for item in lesson.items]
        lines += [(item, _DISTRUSTED) for item in unsure] + [(item, _NOT_FOOD) for item in lesson.not_food]
        learnt.append((_outlined(picture, lines, side_px), [f"{lesson.name}: {counted(len(lesson.items), 'item')}"]))
        for item in unsure[: _MOST_DOUBTS - len(distrusted)]:
            place = "{} at x {:.0f}, y {:.0f}".format(lesson.name, *item.centroid)
            distrusted.append((encode(draw.thumbnail(picture, item.outline), ".jpg"), [place, doubts[item]]))
    legend = (
        "Blue is a marked item, green one that was found by its likeness, orange an outline that was left out, and"
        " purple what is marked as no food. Everything else was learnt as background. Where an outline is wrong, give"
        " that item a box or an outline, and teach again."
    )
    sections = [Section("The outlines that it learnt from", [Text(legend), Gallery(learnt, is_wide)])]
    if distrusted:
        more = f" These are the first {_MOST_DOUBTS} of {len(doubts):,}." if len(doubts) > _MOST_DOUBTS else ""
        text = f"These places were learnt neither as food nor as background.{more}"
        sections.append(Section("Distrusted outlines", [Text(text), Gallery(distrusted)]))
    if held_out:
        against = "the teacher's outlines, which may be wrong too" if card.teacher else "the drawn outlines"
        text = (
            "These photos were held out for the first part of training, and scored the finder as it then was. It"
            f" went on to learn from them too. An item is right at an IoU of 0.5 with {against}."
            " Orange is a flagged item."
        )
        pictures: Pictures = [
            (
                _outlined(lesson.read(), [(i, _DISTRUSTED if i.flags else _MARKED) for i in items], side_px),
                [lesson.name],
            )
            for lesson, items in held_out
        ]
        sections.append(Section("Held-out photos", [Text(text), Gallery(pictures, is_wide)]))
    if to_mark:
        text = "Of the unmarked photos beside the marked ones, these would teach it most."
        sections.append(Section("What to mark next", [Text(text), Gallery(to_mark)]))
    sections.append(Section("Method", [Text(f"Data were analysed with foodgauge {card.foodgauge}. {method}", True)]))
    lead = finder_summary(card, len(found), len(doubts))
    return Page(f"Finder of {listing(card.kinds) or 'items'}", lead, sections, assumptions=card.assumptions)


def _outlined(picture: Array, lines: Sequence[tuple[Item, tuple[int, int, int]]], side_px: int) -> bytes:
    canvas = draw.fitted(picture, min(800, side_px), side_px)
    zoom = canvas.shape[1] / picture.shape[1]
    for item, colour in lines:
        draw.trace(canvas, item.outline, zoom, colour, 1 if len(lines) > 60 else 2)
        if item.kind:
            draw.label(canvas, [item.kind], np.multiply(item.centroid, zoom), 0.45)
    return encode(canvas, ".jpg", 85)


def parts_summary(card: PartsCard) -> str:
    how = {"filters": "a pixel classifier", "network": "a network", "both": "a pixel classifier and a network"}[
        card.method
    ]
    text = f"Learnt {listing(card.names)} from strokes in {counted(card.photos, 'photo')}, by {how}."
    if card.method not in card.validation:
        return f"{text} It has no score, since no strokes could be held out: mark each part in several places."
    where = "photos" if card.validation["photos"] else "places of the same photos"
    error = 100 * card.validation[card.method]
    return (
        f"{text} On the strokes in held-out {where}, a part's share of an item is wrong by {error:.1f} percentage"
        " points on average."
    )


def parts_page(card: PartsCard, items: Sequence[tuple[str, Array, Array, Array]]) -> Page:
    """Each item is its name, its picture, its strokes, and the parts that the model gives it."""
    pictures = Pictures()
    for name, picture, strokes, labels in items:
        canvas = draw.fitted(picture, 300, 300)
        shares = np.bincount(labels.ravel(), minlength=len(card.names) + 1)[1:] / max(cv2.countNonZero(labels), 1)
        pictures.append((encode(draw.tinted(canvas, strokes), ".jpg", 85), [name, "The strokes"]))
        result = ", ".join(map("{} {:.0%}".format, card.names, shares))
        pictures.append((encode(draw.tinted(canvas, labels), ".jpg", 85), [name, result]))
    methods = {
        "filters": "Pixel classifier on colour and texture filters",
        "network": "Logistic regression on DINOv2 features",
        "both": "The mean of a pixel classifier on filters and one on DINOv2 features",
    }
    rows = [[text, f"{100 * card.validation[name]:.1f}"] for name, text in methods.items() if name in card.validation]
    text = (
        "Strokes are mostly drawn where a part is clear, so this score flatters the borders. To learn the error of a"
        " share, compare it with your own figures for some photos that were not marked."
    )
    colours = ", ".join(map("{} is {}".format, card.names, draw.PART_COLOURS))
    method = (
        f"Data were analysed with foodgauge {card.foodgauge}. Each item was resized to the area of a {card.side_px} px"
        f" square, and its pixels were classified as {listing(card.names)}. {methods[card.method]}, trained on"
        f" strokes in {counted(card.photos, 'photo')}."
    )
    sections = (
        [Section("Held-out strokes", [Table(["Method", "Mean error, percentage points"], rows, [1]), Text(text)])]
        if rows
        else []
    )
    sections.append(Section("The strokes, and the parts that it finds", [Text(f"{colours}."), Gallery(pictures)]))
    sections.append(Section("Method", [Text(method, True)]))
    return Page(f"Parts: {listing(card.names)}", parts_summary(card), sections, assumptions=card.assumptions)
