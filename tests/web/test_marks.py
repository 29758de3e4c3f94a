"""Marks from sheets and from other tools reach `teach` as they would from the command line."""

import io

import numpy as np
import pytest
from PIL import Image

from foodgauge import InputError
from foodgauge.labels.annotations import read_item_marks
from scenes import save, tray
from taught_scenes import rotten

pytestmark = pytest.mark.full


@pytest.fixture
def project(tmp_path, needs):
    needs("fastapi")
    from foodgauge.web.projects.catalogue import Catalogue

    return Catalogue(tmp_path / "app").create("A")


def add(project, name, content):
    from foodgauge.web.projects.uploads import add_bytes

    if not isinstance(content, str):
        Image.fromarray(content).save(file := io.BytesIO(), "PNG")
    return add_bytes(project, name, content.encode() if isinstance(content, str) else file.getvalue()).file


def taught_from(project):
    """For each photo that `teach` would get: the kind, the place, and the box or the area of each mark."""
    from foodgauge.web.outlines.marks import write_item_marks

    photos = read_item_marks([write_item_marks(project, project.scratch() / "marks.csv")])
    return [
        [(m.kind, m.outline.area_px) if m.outline else (m.kind, m.x, m.y, m.size) for m in photo.marks]
        for photo in photos
    ]


def test_points_boxes_and_pictures_of_labels_from_a_sheet(project):
    from foodgauge.web.outlines.importing import import_sheet
    from foodgauge.web.outlines.marks import mark_counts

    picture = tray([40, 50], across=2)
    labels = np.zeros(picture.shape[:2], np.uint8)
    labels[80:120, 80:130] = 1
    add(project, "a.png", picture)
    add(project, "b.png", picture)
    sheet = (
        "image,x_px,y_px,w_px,h_px,kind,labels\na.png,100,100,,,fig,\na.png,300,100,90,80,plum,\nb.png,,,,,fig,l/b.png"
    )
    with pytest.raises(InputError, match=r"no picture 'l/b\.png'"):
        import_sheet(project, file := add(project, "m.csv", sheet), [])
    add(project, "l/b.png", labels)
    assert "Marks were taken for 2 photos" in import_sheet(project, file, [])
    assert project.photos() == ["photos/a.png", "photos/b.png"]
    assert taught_from(project) == [[("fig", 100, 100, None), ("plum", 300, 100, (90, 80))], [("fig", 40 * 50)]]
    assert (mark_counts(project).items, mark_counts(project).checked) == (3, 2)

    square = [[60, 60], [139, 60], [139, 139], [60, 139]]
    project.notes.update("photo photos/a.png", {"drawn": [{"outline": square}], "region": [50, 10, 340, 180]})
    assert taught_from(project)[0] == [("", 80 * 80), ("plum", 250, 90, (90, 80))]


def test_a_sheet_of_marks_reaches_no_photo_outside_the_project(project, tmp_path):
    from foodgauge.web.outlines.importing import import_sheet

    outside = save(tmp_path / "outside.png", tray([40]))
    with pytest.raises(InputError, match="there is no photo"):
        import_sheet(project, add(project, "m.csv", f"image,x_px,y_px\n{outside},100,100"), [])


def test_yolo_files_with_their_names_of_classes(project, tmp_path):
    from foodgauge.web.outlines.importing import hold_marks, import_drop

    for part in ("train", "val"):
        add(project, f"set/images/{part}/a.png", tray([40, 50], across=2))
    files = {
        "classes.txt": "fig\nplum",
        "labels/val/a.txt": "1 0.75 0.5 0.25 0.5",
        "labels/val/gone.txt": "0 .1 .1 .1 .1",
    }
    for name, text in (files | {"weights.txt": "image\tmass_g\na.png\t5"}).items():
        (draft := tmp_path / "draft.txt").write_text(text)
        assert hold_marks(project, draft, f"set/{name}", "drop") == (name in files)
    assert "set/labels/val/gone.txt: there is no photo" in import_drop(project, "drop")["warn"]
    assert list(project.notes.about("photo")) == ["photos/set/images/val/a.png"]
    assert taught_from(project) == [[("plum", 299.5, 99.5, (100, 100))]]


def test_pictures_of_parts_keep_every_pixel(project):
    from foodgauge.web.outlines.importing import import_sheet
    from foodgauge.web.outlines.marks import write_part_marks

    picture, parts = rotten([30, 18])
    add(project, "a.png", picture)
    add(project, "parts/a.png", parts)
    sheet = add(project, "p.csv", "image,parts\na.png,parts/a.png")
    with pytest.raises(InputError, match="has the value 2"):
        import_sheet(project, sheet, ["sound"])
    assert "1 as sound, 2 as rot" in import_sheet(project, sheet, ["sound", "rot"])
    written = write_part_marks(project, project.scratch() / "strokes.csv", ["sound", "rot"])
    assert np.array_equal(Image.open(written.parent / "strokes" / "1.png"), parts)
