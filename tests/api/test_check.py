import shutil

import cv2
import pytest

import foodgauge
from belts import station
from scenes import one_ellipse, save


@pytest.mark.parametrize(("zoom", "fails"), [(1, False), (0.5, True)])
def test_a_model_from_another_frame_size_fails_the_check(tmp_path, model_path, zoom, fails):
    shutil.copy(model_path, tmp_path / "mass.onnx")
    save(tmp_path / "film" / "1.png", cv2.resize(one_ellipse(120, 70), None, fx=zoom, fy=zoom))
    result = foodgauge.check(station(tmp_path, top="models = ['mass.onnx']"))
    assert ["was trained on photos of" in text for text in result.failed.values()] == ([True] if fails else [])
