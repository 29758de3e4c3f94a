import numpy as np
import pytest

from foodgauge import InputError, measure, steps
from foodgauge.files.photos import read_photo
from scenes import disc, ground, save, tray, write_sheet


def test_gaps_and_junk_are_listed_and_nothing_shifts(tmp_path, caplog):
    for name, radius in {"Öl/萝卜 1.JPG": 40, "Öl/cut.jpg": 50, "Öl/last.jpg": 60, "Öl/unlisted.jpg": 70}.items():
        save(tmp_path / name, tray([radius], 1))
    (tmp_path / "Öl/cut.jpg").write_bytes((tmp_path / "Öl/cut.jpg").read_bytes()[:900])
    for junk in ("Thumbs.db", "._last.jpg"):
        (tmp_path / "Öl" / junk).write_bytes(b"junk")
    names = ["öl\\萝卜 1.jpg", "gone.jpg", "cut", "Öl/last.jpg"]
    table = measure(write_sheet(tmp_path / "s.csv", ["image", "id"], zip(names, ["007", "b", "c", "1E3"], strict=True)))

    assert table[["image", "id"]].values.T.tolist() == [names, ["007", "b", "c", "1E3"]]
    assert table["flags"].tolist() == ["", "no_photo", "unreadable", ""]
    assert table["length_px"].tolist() == pytest.approx([80, np.nan, np.nan, 120], abs=1.5, nan_ok=True)
    assert all(name in caplog.text for name in ("gone.jpg", "cut.jpg", "unlisted.jpg"))
    assert "Thumbs" not in caplog.text
    assert measure(tmp_path / "Öl")["flags"].tolist() == ["unreadable", "", "", ""]


def test_a_sheets_column_of_one_of_our_names_is_kept_apart(tmp_path):
    save(tmp_path / "a.png", tray([50], 1))
    table = measure(write_sheet(tmp_path / "s.csv", ["image", "length_mm"], [["a.png", 48]]), mm_per_px=0.5)
    assert table[["length_mm", "length_mm_reference"]].values.tolist() == [pytest.approx([50, 48], abs=0.5)]


def test_overlays_of_photos_with_one_name_are_all_kept_and_never_measured(tmp_path):
    for folder in "ab":
        save(tmp_path / folder / "1.png", tray([50], 1))
    measure(tmp_path, overlays=tmp_path / "checked")
    overlays = sorted((tmp_path / "checked").iterdir())
    assert len(overlays) == len(measure(tmp_path)) == 2
    rim = read_photo(overlays[0])[400, 190:210].astype(int)  # drawn at four times the size
    assert (rim[:, 2] - rim[:, 0]).max() > 100, "a cyan outline"


def test_progress_counts_every_photo():
    seen = []
    measure([tray([40], 1)] * 3, progress=lambda *state: seen.append(state))
    assert seen == [("Measuring", done, 3) for done in range(4)]


def test_every_step_is_written(tmp_path):
    pictures = steps(disc(ground(), (400, 300), 99), tmp_path / "steps")
    assert (pictures[0][0], pictures[-1][0]) == ("photo", "items")
    assert len(list((tmp_path / "steps").iterdir())) == len(pictures) + 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"features": "shap"}, "Did you mean 'shape'"), ({"mm_per_px": 0}, "above zero"), ({"workers": 0}, "1 or more")],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        measure(ground(), **options)
