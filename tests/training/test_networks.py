import html
import math
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import foodgauge
from foodgauge import evaluate, explain, study, train
from foodgauge.files.photos import read_photo
from scenes import ellipse, ground, noisy, save, write_sheet

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("torch")]
SMALL = {"size_px": 96, "epochs": 3}


def carrot(seed, spot=None, size=(360, 240), centre=None, degrees=None):
    """A long item, with a dark spot at a place along it from -1 to 1. Returns the spot's position too."""
    rng = np.random.default_rng(seed)
    zoom, degrees = size[0] / 360, rng.uniform(-25, 25) if degrees is None else degrees
    centre, length = np.array(centre or np.divide(size, 2)), rng.uniform(240, 290) * zoom
    picture = ellipse(ground(size=size), centre, (length, 75 * zoom), degrees, rng.normal((225, 125, 35), 5))
    place = centre + (spot or 0) * length / 2 * np.array(
        [math.cos(math.radians(degrees)), math.sin(math.radians(degrees))]
    )
    if spot is not None:
        ellipse(picture, place, (30 * zoom, 26 * zoom), 0, (95, 75, 45))
    return noisy(picture, 2, seed), place


@pytest.fixture(scope="module")
def carrots(tmp_path_factory):
    """Twice as many sound ones as spotted."""
    folder = tmp_path_factory.mktemp("carrots")
    for index, spot in enumerate(np.linspace(-0.75, 0.75, 30)):
        save(folder / "spotted" / f"{index}.png", carrot(index, spot)[0])
        for other in (100 + index, 200 + index):
            save(folder / "sound" / f"{other}.png", carrot(other)[0])
    return folder


@pytest.fixture(scope="module")
def tuned(carrots, tmp_path_factory, torch):
    """The training, its file, and the torch network that it came from."""
    from foodgauge.learn.deep import transfer

    networks, export = [], transfer.export_network
    path = tmp_path_factory.mktemp("tuned") / "m.onnx"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            transfer, "export_network", lambda network, *rest: networks.append(network) or export(network, *rest)
        )
        return train(carrots, None, path, method="cnn", epochs=4), path, networks[0]


def test_a_network_learns_and_reports_its_curves(tuned):
    training, path, _ = tuned
    table = training.model.predict([carrot(seed, spot)[0] for seed, spot in enumerate([None, 0.7, None, -0.2], 500)])
    assert table["label"].tolist() == ["sound", "spotted", "sound", "spotted"]
    assert table["flags"].tolist() == [""] * 4
    assert (training.figures.n, training.figures.accuracy) == (pytest.approx(90 / 5, abs=1), 1)
    page = html.unescape(training.report)
    assert [
        part
        for part in ("loss by epoch", "accuracy by epoch", "Confusion matrix", f"hold-out of {training.figures.n}")
        if part not in page
    ] == []
    assert sorted(file.name for file in path.parent.iterdir()) == ["m.html", "m.onnx"]
    assert sys.prefix.encode() not in path.read_bytes()


def test_the_file_agrees_with_torch_on_large_non_square_photos(tuned, torch):
    training, _, network = tuned
    for seed, spot in enumerate([None, 0.5]):
        photo = carrot(seed, spot, (3000, 1700))[0]
        crop = dict(foodgauge.steps(photo, recipe=training.model.card.recipe))["crop"]
        with torch.no_grad():
            (expected,) = network(torch.from_numpy(crop[None]))[0].numpy()
        row = training.model.predict(photo).iloc[0]
        assert row["label"] == training.model.card.classes[expected.argmax()] == ["sound", "spotted"][seed]
        assert row["label_confidence"] == pytest.approx(expected.max(), abs=1e-3)


def test_a_tray_gets_one_class_an_item(tuned):
    spots = [None, 0.6, -0.6, None, 0.0, None]
    cells = [carrot(600 + index, spot)[0] for index, spot in enumerate(spots)]
    table = tuned[0].model.predict(np.vstack([np.hstack(cells[:3]), np.hstack(cells[3:])]))
    assert table["label"].tolist() == ["sound" if spot is None else "spotted" for spot in spots]


def test_something_else_is_flagged(tuned):
    picture = ellipse(ground(size=(360, 240)), (180, 120), (170, 150), 0, (90, 200, 80))
    for x in range(125, 240, 14):
        ellipse(picture, (x, 120), (5, 100), 0, (235, 235, 220))
    assert "unfamiliar" in tuned[0].model.predict(picture)["flags"].item()


@pytest.mark.parametrize("spot", [-0.8, 0.8])
def test_the_heat_peaks_on_a_defect_near_the_end(tuned, spot):
    photo, place = carrot(700, spot, (1080, 720))
    assert math.dist(explain(tuned[0].model, photo).peaks[0], place) < 45, "the spot's radius"


def test_predicting_and_explaining_need_no_torch(tuned, tmp_path):
    photo = save(tmp_path / "a.png", carrot(701, 0.3)[0])
    code = "import sys; sys.modules['torch'] = None; from foodgauge.cli import main; main()"
    out = subprocess.run(
        [sys.executable, "-c", code, "explain", tuned[1], photo], cwd=tmp_path, capture_output=True, text=True
    )
    assert (out.returncode, "label spotted" in out.stdout) == (0, True), out.stderr
    assert read_photo(tmp_path / "explained-layers.png").shape[1] > 1000
    assert (tmp_path / "explained.png").exists()


def test_an_interrupted_run_resumes_to_the_same_model(carrots, tmp_path):
    steps = []

    def progress(stage, done, total):
        steps.append((stage, done))
        if (stage, done) == ("Training", 30) and steps.count((stage, done)) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(carrots, None, tmp_path / "m.onnx", method="cnn", progress=progress, **SMALL)
    first = len(steps)
    resumed = train(carrots, None, tmp_path / "m.onnx", method="cnn", progress=progress, **SMALL)
    assert min(done for stage, done in steps[first:] if stage == "Training") == 24, "two epochs of 12 steps were kept"
    assert [done for stage, done in steps[first:] if stage == "Caching views"] == [90]
    assert resumed.model.card.model_id == train(carrots, method="cnn", workers=1, **SMALL).model.card.model_id


def test_without_a_network_nothing_trains_on_random_weights(carrots, tmp_path):
    """The hub is offline, and its cache is empty."""

    def offline(*more):
        command = [sys.executable, "-m", "foodgauge", "train", carrots, "-o", tmp_path / "m.onnx", *more]
        settings = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
        return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)

    named = offline("--method", "cnn")
    assert (named.returncode, "could not be downloaded" in named.stderr, "--weights" in named.stderr) == (2, True, True)
    assert not (tmp_path / "m.onnx").exists()
    assert "No network was compared" in offline("--backbone", "resnet18.a1_in1k").stderr
    assert foodgauge.load(tmp_path / "m.onnx").card.network is None


def test_a_network_gives_a_number_when_named(weighed):
    training = train(weighed, "mass_g", method="cnn", size_px=96, epochs=8)
    table = training.model.predict(weighed)
    assert np.corrcoef(table["mass_g"], table["mass_g_reference"])[0, 1] > 0.8
    assert (table["mass_g_low"] < table["mass_g"]).all()


def test_sound_items_alone_find_and_place_a_defect(carrots, tmp_path):
    training = train(carrots, None, tmp_path / "m.onnx", sound="Sound", false_reject=0.1)
    model = foodgauge.load(tmp_path / "m.onnx")
    assert len(model.card.photos.digests) == 60
    assert [model.card.validation[name] for name in ("caught", "auroc")] == [1, pytest.approx(1, abs=0.02)]
    assert training.figures.false_reject == pytest.approx(0.1, abs=0.02)
    rows = [
        [save(tmp_path / f"{i}.png", carrot(800 + i, 0.4 if i >= 40 else None)[0]).name, "bad" if i >= 40 else "sound"]
        for i in range(50)
    ]
    sheet = write_sheet(tmp_path / "s.csv", ["image", "label"], rows)
    table = model.predict(sheet)
    assert table["anomaly"].tolist() == (table["anomaly_score"] > 1).astype(int).tolist()
    assert table["anomaly"][:40].mean() <= 0.25
    assert table["anomaly"][40:].all()
    assert evaluate(model, sheet).figures.auroc == pytest.approx(
        roc_auc_score(table.index >= 40, table["anomaly_score"])
    )
    photo, place = carrot(900, -0.8)
    assert math.dist(explain(model, photo).peaks[0], place) < 15
    assert (tmp_path / "m.onnx").stat().st_size < 60e6


def test_two_strays_among_few_sound_items_are_named_and_hide_no_defect(carrots, tmp_path):
    rows = [[path, path.parent.name] for path in sorted(carrots.glob("*/*.png"))[32:70]]
    for name, colour in (("lime", (90, 200, 80)), ("plum", (150, 60, 220))):
        picture = noisy(ellipse(ground(size=(360, 240)), (180, 120), (170, 150), 0, colour), 9)
        rows.append([save(tmp_path / f"{name}.png", picture), "sound"])
    training = train(write_sheet(tmp_path / "s.csv", ["image", "label"], rows), "label", sound="sound", size_px=112)
    (note,) = [note for note in training.notes if "decide the threshold" in note]
    assert ("lime.png" in note, "plum.png" in note) == (True, True)
    assert training.figures.caught >= 0.8


def test_auto_takes_a_network_where_it_leads_on_real_lemons(data, tmp_path):
    for name, step in (("train", 3), ("test", 3)):
        rows = pd.read_csv(data / "lemon" / f"{name}.csv")[::step]
        rows.assign(image=[data / "lemon" / image for image in rows["image"]]).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    training = train(tmp_path / "train.csv", "quality", group="block", size_px=112, epochs=2)
    assert training.model.card.recipe.whole_frame
    assert training.model.card.network
    assert evaluate(training.model, tmp_path / "test.csv").figures.accuracy > 0.9


def test_appearance_beside_measurements_reaches_the_floor_for_real_rot(data, tmp_path):
    train(data / "rotten-fruit" / "train.csv", "rot_pct", tmp_path / "m.onnx", group="item")
    card = foodgauge.load(tmp_path / "m.onnx").card
    assert (card.network.backbone, bool(card.inputs)) == ("vit_small_patch14_dinov2.lvd142m", True)
    assert evaluate(tmp_path / "m.onnx", data / "rotten-fruit" / "test.csv").figures.r2 >= 0.5


@pytest.mark.parametrize("task", ["number", "class"])
def test_a_fine_tuned_network_is_blended_into_one_file(task, tmp_path, monkeypatch):
    """Only a network can tell which end of a carrot has the spot. The blend is taken whatever it gains."""
    monkeypatch.setattr("foodgauge.training.networks._LEAST_ROWS", 0)
    monkeypatch.setattr("foodgauge.training.networks._FEW_MISTAKES", 0)
    monkeypatch.setattr("foodgauge.training.networks._best_of", lambda losses: "the mean of the two")
    rows = [
        [save(tmp_path / f"{n}.png", carrot(n, spot, degrees=0)[0]).name, 10 + (spot if task == "number" else spot > 0)]
        for n, spot in enumerate(np.linspace(-0.75, 0.75, 40))
    ]
    sheet = write_sheet(tmp_path / "s.csv", ["image", "place"], rows)
    training = train(sheet, "place", task=task, backbone="resnet18.a1_in1k", size_px=96, epochs=1)
    photos = [carrot(900, spot, degrees=0)[0] for spot in (-0.6, 0.6)]
    left, right = training.model.predict(photos)["place"].astype(float)
    assert (training.model.card.network.beside, right - left > 0.3) == ("resnet18.a1_in1k", True)
    assert "averaged with a second model" in training.report
    assert len(explain(training.model, photos[0]).layers) == 9


def test_milk_still_reaches_its_floor_with_the_extra(data):
    model = train(data / "milk" / "train.csv", "stage", group="item", size_px=168).model
    assert evaluate(model, data / "milk" / "test.csv").figures.accuracy >= 0.81


def test_the_tuning_study_shares_one_cache_and_resumes(carrots, tmp_path):
    stages = []

    def progress(stage, done, total):
        stages.extend([stage] * (done == 0))
        if "(3 of 20)" in stage and stages.count(stage) == 1:
            raise KeyboardInterrupt

    settings = {"size_px": 64, "epochs": 1, "frozen": 16, "progress": progress}
    with pytest.raises(KeyboardInterrupt):
        study("tuning", carrots, None, tmp_path / "s.html", **settings)
    table = study("tuning", carrots, None, tmp_path / "s.html", **settings).table
    assert (stages.count("Caching views"), sum(" of 20)" in stage for stage in stages)) == (1, 21)
    assert len(table.groupby(["learning_rate", "dropout"])) == 20
    losses = table.groupby("learning_rate")["loss"].mean()
    assert losses[0.01] < losses[0.00001] == pytest.approx(math.log(2), abs=0.05)
    assert "Validation loss by epoch" in (tmp_path / "s.html").read_text(encoding="utf-8")


def test_the_studies_of_depth_and_backbones(carrots, tmp_path):
    settings = {"size_px": 64, "epochs": 1, "batch_size": 8}
    depths = study("depth", carrots, None, tmp_path / "d.html", backbone="resnet18.a1_in1k", **settings).table
    assert depths["frozen"].tolist() == list(range(9, -1, -1))
    assert depths["trained_parameters"].iloc[[0, -1]].tolist() == [512 * 2 + 2, 11_176_512 + 512 * 2 + 2]
    both = study(
        "backbones", carrots, None, tmp_path / "b.html", backbone="resnet18.a1_in1k,mobilenetv2_100.ra_in1k", **settings
    ).table
    assert both["parameters"].tolist() == [11_176_512 + 1026, 2_223_872 + 2562]
    assert both["file_mb"].tolist() == pytest.approx(4e-6 * both["parameters"], rel=0.1)
    assert (tmp_path / "b.html").read_text(encoding="utf-8").count('download="confusion') == 2
