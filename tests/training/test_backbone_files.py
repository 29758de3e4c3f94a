"""Picture networks from ONNX files, as frozen backbones. None of this needs torch."""

import shutil
import subprocess
import textwrap

import numpy as np
import pytest

from backbones import network
from foodgauge import InputError, evaluate, explain, load, study, train
from foodgauge.batch import process
from scenes import disc, ellipse, ground, noisy, save, write_sheet

pytestmark = pytest.mark.usefixtures("base_install")


def biscuit(place, seed=0):
    """A dark chip lies at a `place` from -1 to 1, from left to right. No measurement tells that."""
    picture = disc(ground(size=(120, 120)), (60, 60), 48)
    return noisy(ellipse(picture, (60 + 28 * place, 60), (22, 22), 0, (110, 70, 40)), 2, seed)


@pytest.fixture(scope="module")
def biscuits(tmp_path_factory):
    folder, places = tmp_path_factory.mktemp("biscuits"), np.linspace(-1, 1, 40)
    rows = [
        [save(folder / f"{index}.png", biscuit(place, index)).name, round(10 + 5 * place, 3), f"b{index // 2}"]
        for index, place in enumerate(places)
    ]
    return write_sheet(folder / "sheet.csv", ["image", "offset", "pair"], rows)


@pytest.fixture(scope="module")
def spotted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spotted")
    for index, place in enumerate(np.linspace(-1, 1, 15)):
        save(folder / "chip" / f"{index}.png", biscuit(place, index))
        save(folder / "plain" / f"{index}.png", noisy(disc(ground(size=(120, 120)), (60, 60), 40 + index), 2, index))
    return folder


def test_appearance_joins_for_a_number_and_the_file_stands_alone(biscuits, tmp_path):
    backbone = network(tmp_path / "net.onnx")
    training = train(biscuits, "offset", tmp_path / "m.onnx", backbone=backbone, features="shape", group="pair")
    backbone.unlink()
    model = load(tmp_path / "m.onnx")
    table = model.predict([biscuit(place, 77) for place in (-0.7, 0.1, 0.6)])
    assert table["offset"].tolist() == pytest.approx([6.5, 10.5, 13], abs=1)
    assert (model.card.network.backbone, table["flags"].tolist()) == ("net.onnx", [""] * 3)
    assert "appearance by place" in training.report
    assert "net.onnx gets its pixels" in " ".join(training.assumptions)
    assert "unfamiliar" in model.predict(disc(ground(size=(120, 120)), (60, 60), 48, (60, 90, 230)))["flags"].item()


@pytest.mark.parametrize(
    "form",
    [{"is_channels_last": True, "opset": 13}, {"batch": 1, "opset": 20}, {"side": "any", "head": False}],
    ids=["as from Keras", "one picture at a time", "any size and no head"],
)
def test_networks_of_other_forms_find_a_chip(form, spotted, tmp_path):
    size_px = 64 if "side" in form else None
    model = train(spotted, method="cnn", backbone=network(tmp_path / "n.onnx", **form), size_px=size_px).model
    plain = noisy(disc(ground(size=(120, 120)), (60, 60), 47), 2, 50)
    assert model.predict([biscuit(0.33, 51), plain])["label"].tolist() == ["chip", "plain"]
    assert explain(model, biscuit(0.8, 52)).layers[1][0] == "features (8x8x24)"


def test_a_cache_spares_what_is_unchanged_and_nothing_else(biscuits, tmp_path, monkeypatch):
    monkeypatch.setenv("FOODGAUGE_CACHE", str(cache := tmp_path / "cache"))
    monkeypatch.setattr("foodgauge.batch.journal._COMMIT_S", 0)
    sheet = shutil.copytree(biscuits.parent, tmp_path / "photos") / biscuits.name
    monkeypatch.setattr("foodgauge.training.changes._MOST_PHOTOS", 2)
    read, opened, backbone = [], process.open_photo, network(tmp_path / "n.onnx")
    monkeypatch.setattr(process, "open_photo", lambda path: read.append(path.name) or opened(path))

    def trained():
        stages = []
        read.clear()
        progress = lambda stage, done, total: stages.append(stage)  # noqa: E731
        model = train(sheet, "offset", method="cnn", backbone=backbone, progress=progress).model
        return model.card.model_id, stages.count("Embedding"), len(read)

    first, second = trained(), trained()
    assert second == (first[0], 0, first[2] - 40)
    save(sheet.with_name("7.png"), biscuit(0.9, 7))
    (cache / "mine").mkdir()
    monkeypatch.setattr("foodgauge.training.cache.MOST_BYTES", 1000)
    changed = trained()
    assert [path.name for path in cache.iterdir()] == ["mine"]
    monkeypatch.delenv("FOODGAUGE_CACHE")
    assert first[0] != changed[0] == trained()[0]


def test_views_are_embedded_together(tmp_path):
    """The value is the difference of the places in two views, so neither tells it."""

    def sheet(folder, count, seed):
        rows = []
        for index, pair in enumerate(np.random.default_rng(seed).uniform(-1, 1, (count, 2))):
            for view, place in zip(("front", "back"), pair, strict=True):
                name = save(folder / view / f"{index}.png", biscuit(place, index)).relative_to(folder)
                rows.append([name, index, round(10 + 5 * (pair[0] - pair[1]) / 2, 3)])
        return write_sheet(folder / "s.csv", ["image", "item", "offset"], rows)

    backbone = network(tmp_path / "n.onnx")
    model = train(sheet(tmp_path / "a", 40, 1), "offset", views="item", method="cnn", backbone=backbone).model
    test = evaluate(model, sheet(tmp_path / "b", 10, 2)).figures
    assert (model.card.views.names, test.n, test.r2 > 0.9) == (("back", "front"), 10, True)


def test_files_that_are_no_picture_networks_are_refused(spotted, model_path, tmp_path):
    (tmp_path / "text.onnx").write_text("not a network")
    for backbone, options, cause in (
        (tmp_path / "absent.onnx", {}, "is no file"),
        (tmp_path / "text.onnx", {}, "can't be run as a picture network"),
        (model_path, {}, "must take one input"),
        (network(tmp_path / "n.onnx"), {"size_px": 96}, "takes 64x64 pixels"),
        (tmp_path / "n.onnx", {"epochs": 3}, "stays frozen"),
    ):
        with pytest.raises(InputError, match=cause):
            train(spotted, backbone=backbone, **options)


def test_a_study_of_files_needs_no_torch(spotted, tmp_path):
    files = [network(tmp_path / "a.onnx"), network(tmp_path / "b.onnx", side=96)]
    table = study("backbones", spotted, None, tmp_path / "s.html", backbone=",".join(map(str, files))).table
    assert table[["backbone", "accuracy"]].to_numpy().tolist() == [["a.onnx", 1], ["b.onnx", 1]]
    assert table["parameters"].tolist() == [16 * 3 * 16 + 24 * 16 * 4] * 2, "without the head"


@pytest.mark.full
def test_nasnet_mobile_from_keras_with_random_weights(spotted, program, tmp_path):
    """Its trained weights can't be had offline. Random ones show that the file is read, and nothing of its accuracy."""
    code = """
        import keras, numpy
        model = keras.applications.NASNetMobile(weights=None)
        model(numpy.zeros((1, 224, 224, 3), "float32"))
        model.export("nasnet.onnx", format="onnx")
    """
    subprocess.run([program("python-with-keras"), "-c", textwrap.dedent(code)], cwd=tmp_path, check=True)
    (row,) = study("backbones", spotted, backbone=tmp_path / "nasnet.onnx").table.to_dict("records")
    # Keras lists 5,326,716 parameters, of which 1,057,000 are the head's. Export folds the normalisations.
    assert row["parameters"] == pytest.approx(5_326_716 - 1_057_000, rel=0.03)
    assert 0 <= row["accuracy_low"] <= row["accuracy"] <= 1
