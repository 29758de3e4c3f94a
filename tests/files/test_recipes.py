import os
from pathlib import Path

import pytest

from foodgauge import InputError, Recipe
from foodgauge.files.recipes import read_recipe, update_calibration
from foodgauge.files.settings import beside, name_beside


def recipe_of(tmp_path, text, encoding="utf-8"):
    (tmp_path / "r.toml").write_bytes(text.encode(encoding))
    return read_recipe(tmp_path / "r.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_changes_its_base(tmp_path, encoding):
    recipe = recipe_of(tmp_path, 'base = "Radish"\r\nFeatures = ["Color"]\r\n[find]\r\nmin_area_px = 500\r\n', encoding)
    assert (recipe.features, recipe.find.min_area_px, recipe.find.threshold) == (("colour",), 500, "otsu")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[find]\ntreshold = 3", "unknown key 'find.treshold'. Did you mean 'threshold'"),
        ("mm_per_px = 0.2", r"'mm_per_px' belongs under \[texture\] or under \[calibration\]"),
        ("[calibration]\nmm_per_px = 0,2", "not valid TOML.*line 2.*with a point"),
        ("[calibration]\nmm_per_px = -1", "'calibration.mm_per_px' is -1"),
        ("[calibration]\nmm_per_px = 1\nmarker_mm = 50", "only one of"),
        ("[find]\nthreshold = 300", "from 0 to 254"),
        ("[find]\nbackground = 'gone.jpg'", "there is no photo"),
        ("[find]\nopen_px = 1\n[Find]\nthreshold = 3", "both 'find' and 'Find'"),
        ("base = 'raddish'", "Did you mean 'radish'"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"r\.toml.*{message}"):
        recipe_of(tmp_path, text)


def test_a_calibration_replaces_its_key_however_that_was_typed_and_keeps_the_rest(tmp_path):
    recipe_of(tmp_path, "[Calibration]\nMM-per-px\xa0= 0.2\ncamera_height_mm = 450  # to the mat\n")
    update_calibration(tmp_path / "r.toml", False, mm_per_px=0.3)
    calibration = read_recipe(tmp_path / "r.toml").calibration
    assert (calibration.mm_per_px, calibration.camera_height_mm) == (0.3, 450)
    assert "# to the mat" in (tmp_path / "r.toml").read_text()


@pytest.mark.parametrize("name", ["bench.toml", "plates.toml"])
def test_an_example_recipe_is_valid_and_sets_something(name):
    assert read_recipe(Path(__file__).parents[2] / "examples" / name) != Recipe()


@pytest.mark.skipif(os.name == "nt", reason="Links need an administrator there.")
def test_a_path_that_is_written_in_a_linked_folder_leads_to_its_file(tmp_path):
    (tmp_path / "disk" / "project").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "disk" / "project")
    (video := tmp_path / "v.mp4").touch()
    station = tmp_path / "link" / "s.toml"
    assert beside(station, name_beside(station, video)).samefile(video)
