"""Results: the offers with their forms, and what they have made."""

import math
from functools import lru_cache
from pathlib import Path

import anyio
import cv2
from fastapi import APIRouter, Request
from fastapi.responses import Response

from foodgauge.core.errors import InputError
from foodgauge.core.recipe import Recipe
from foodgauge.core.types import Array
from foodgauge.files.photos import encode, read_photo
from foodgauge.vision.draw import fitted
from foodgauge.web.outlines.seeing import as_shown, stamp_of
from foodgauge.web.pages.common import Answer, Opened, Paged, Sent, Shared, render
from foodgauge.web.projects.project import Project
from foodgauge.web.work import analyses, tables, teaching, training
from foodgauge.web.work.offers import Offer
from foodgauge.web.work.results import remove_result, result_in, results_of

router = APIRouter()
_MAIN = (tables.MEASURE, tables.PREDICT, analyses.SUMMARY, analyses.CERTIFICATE, analyses.COMPARE, analyses.KINETICS)
_MORE = (tables.EVALUATE, training.STUDY, tables.SHRINKAGE, analyses.VIBRATION, analyses.YIELDS)
_ELSEWHERE = (training.TRAIN, teaching.TEACH, teaching.TEACH_PARTS, teaching.FRAMES, teaching.CALIBRATE)
OFFERS = {offer.name: offer for offer in (*_MAIN, *_MORE, *_ELSEWHERE)}
_CROP_PX = 128
_cropping = anyio.CapacityLimiter(1)


def _offer(name: str) -> Offer:
    if name not in OFFERS:
        raise InputError("There is no such page. Choose one above.")
    return OFFERS[name]


@router.get("/results")
def results(request: Request, project: Opened) -> Response:
    return render(request, "results", main=_MAIN, others=_MORE, results=results_of(project))


@router.get("/make")
def make(request: Request, project: Opened, what: str) -> Response:
    return render(request, "make", offer=_offer(what), form=_offer(what).form(project))


@router.post("/choose")
def choose(project: Opened, what: str, sent: Sent, then: str = "") -> Answer:
    project.notes.update(f"form {_offer(what).name}", sent)
    return {"go": f"make?what={what}"} if then else {}


@router.post("/start")
def start(request: Request, state: Shared, project: Opened, what: str, sent: Sent) -> Answer:
    offer = _offer(what)
    project.notes.update(f"form {offer.name}", changed_in(offer, project, sent))
    form = offer.form(project)
    request.state.labels = form.labels
    with state.lock:
        state.require_idle(project)
        return {"job": state.start(project, offer.title, offer.order(project, form.options()), form.labels, offer.name)}


def changed_in(offer: Offer, project: Project, sent: Sent) -> Sent:
    """A default that was only shown is not kept, so the newest table or model stays the default."""
    shown = {control.name: control.typed for control in offer.form(project).controls}
    return {name: value for name, value in sent.items() if shown.get(name) != value}


@router.get("/result")
def result(
    request: Request,
    project: Opened,
    name: str,
    sort: str = "",
    down: bool = False,
    search: str = "",
    flagged: bool = False,
    page: int = 1,
) -> Response:
    kept = result_in(project, name)
    return render(request, "result", result=kept, paged=Paged(kept.rows(sort, down, search, flagged), page, 50))


@router.post("/remove-result")
def remove(project: Opened, name: str) -> Answer:
    remove_result(project, name)
    return {}


@router.get("/crop")
async def crop(project: Opened, photo: str, x: float = -1, y: float = -1, side: float = 0) -> Response:
    """The square about an item, or without a place the whole photo."""

    def cut() -> bytes:
        picture = _picture(project.photo_path(photo), stamp_of(project, photo), project.recipe)
        if 0 < side < math.inf and 0 <= x < picture.shape[1] and 0 <= y < picture.shape[0]:
            across = int(min(max(1.3 * side, 16), max(picture.shape)))
            picture = cv2.getRectSubPix(picture, (across, across), (x, y))
        return encode(fitted(picture, _CROP_PX, _CROP_PX), ".jpg", 85)

    return Response(await anyio.to_thread.run_sync(cut, limiter=_cropping), media_type="image/jpeg")


@lru_cache(maxsize=4)
def _picture(path: Path, stamp: str, recipe: Recipe) -> Array:
    return as_shown(read_photo(path), recipe)
