"""Time foodgauge beside each peer, in one run and on the same input. The scenes are simulated.

python benchmarks/speed.py [NAME...]

shape sorghum plantcv radish ga texture: beside peers. PlantCV and pyradiomics each need an environment of their own,
    whose Python is named in PLANTCV_PYTHON and RADIOMICS_PYTHON.
released: beside version 0.1.0, whose `src` folder is named in RELEASED_SOURCE.
folder rows large start tenfold batch limits: whole commands, and how they grow.
network study memory: with the extra `deep`.
cluster: with the extra `cluster`.
"""

import contextlib
import io
import json
import logging
import os
import platform
import subprocess
import sys
import tempfile
import time
from functools import partial
from unittest import mock

import cv2
import numpy as np
import pandas as pd
import scaling
from timing import DATA, race, show, tray, watched

import foodgauge
from foodgauge.files.photos import read_photo
from foodgauge.files.recipes import read_recipe
from foodgauge.simulate.radishes import Placed, Radish, render
from foodgauge.simulate.sheets import sheet
from foodgauge.vision.finders import chain
from foodgauge.vision.pipeline import analyse

SIZES = "centroid area perimeter axis_major_length axis_minor_length eccentricity solidity feret_diameter_max".split()  # noqa: SIM905


def skimage_script(picture):
    """What one would write with scikit-image for the same sizes."""
    from scipy import ndimage
    from skimage import color, filters, measure, morphology

    grey = filters.gaussian(color.rgb2gray(picture), 1)
    mask = ndimage.binary_fill_holes(morphology.remove_small_objects(grey > filters.threshold_otsu(grey), max_size=300))
    return pd.DataFrame(measure.regionprops_table(measure.label(mask), properties=SIZES))


def shape():
    picture, _ = tray()
    ours, theirs = foodgauge.measure(picture, features=["shape"]), skimage_script(picture)
    np.testing.assert_allclose(sorted(ours.area_px), sorted(theirs.area), rtol=0.03)
    times = race(lambda: foodgauge.measure(picture, features=["shape"]), lambda: skimage_script(picture), 15)
    show("Shape of 12 items", times[0], "scikit-image", times[1], 12)


def watershed_script(picture):
    """What one would write with scikit-image for seeds that touch."""
    from scipy import ndimage
    from skimage import color, feature, filters, measure, morphology, segmentation

    grey = filters.gaussian(color.rgb2gray(picture), 1)
    mask = ndimage.binary_fill_holes(morphology.remove_small_objects(grey > filters.threshold_otsu(grey), max_size=200))
    depth, seeds = ndimage.distance_transform_edt(mask), np.zeros(mask.shape, int)
    peaks = feature.peak_local_max(filters.gaussian(depth, 2), min_distance=12, threshold_abs=8)
    seeds[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    return pd.DataFrame(measure.regionprops_table(segmentation.watershed(-depth, seeds, mask=mask), properties=SIZES))


def sorghum():
    picture = read_photo(DATA / "sorghum" / "photos" / "1101.jpg")
    ours, peer = partial(foodgauge.measure, picture, features=["shape"]), partial(watershed_script, picture)
    drawn = len(np.unique(cv2.imread(DATA / "sorghum" / "truth" / "1101.png", cv2.IMREAD_UNCHANGED))) - 1
    np.testing.assert_allclose([len(ours()), len(peer())], drawn, rtol=0.05)
    times = race(ours, peer, 7)
    show(f"A real scan of {drawn} seeds", times[0], "a scikit-image watershed", times[1], 10)


PLANTCV = """
import json, sys
import numpy as np
from plantcv import plantcv as pcv
bgr = np.load(sys.argv[1])[..., ::-1].copy()
for line in sys.stdin:
    pcv.outputs.clear()
    mask = pcv.fill_holes(pcv.fill(pcv.threshold.otsu(pcv.rgb2gray(bgr), "light"), 300))
    labels, count = pcv.create_labels(mask)
    pcv.analyze.size(bgr, labels, count)
    if "colour" in line:
        pcv.analyze.color(bgr, labels, count, "all")
    names = "area", "hue_circular_mean"
    print(json.dumps([[own.get(name, {}).get("value") for name in names] for own in pcv.outputs.observations.values()]))
    sys.stdout.flush()
"""


def plantcv():
    if not (python := os.environ.get("PLANTCV_PYTHON")):
        print("PlantCV was not run: set PLANTCV_PYTHON.")
        return
    picture, _ = tray()
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := f"{folder}/tray.npy", picture)
        with subprocess.Popen([python, "-c", PLANTCV, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

            def peer(features):
                process.stdin.write(f"{features}\n".encode())
                process.stdin.flush()
                return np.array(sorted(json.loads(process.stdout.readline())), float)

            for features, bound, rounds in (("shape", 40, 21), ("shape,colour", 200, 7)):
                ours = partial(foodgauge.measure, picture, features=features)
                table, (areas, hues) = ours().sort_values("area_px"), peer(features).T
                np.testing.assert_allclose(table.area_px, areas, rtol=0.03)
                if "colour" in features:  # ours weighs each pixel's hue by its chroma
                    np.testing.assert_allclose(np.mean(table.hue_deg), np.mean(hues), atol=15)
                times = race(ours, partial(peer, features), rounds)
                show(f"12 items, {features}", times[0], "PlantCV", times[1], bound)


def radish():
    recipe = read_recipe("radish").changed(features=["shape"])

    def mask_of(picture):
        mask = np.zeros(picture.shape[:2], bool)
        for item in analyse(picture, recipe).items:
            mask[item.box] |= item.mask > 0
        return mask

    def iou(first, second):
        return (first & second).sum() / (first | second).sum()

    rng = np.random.default_rng(1)
    one = render([Placed(Radish(300, 85, bend=0.3), 720, 534, 30)], rng, noise=6)
    for name, (picture, truth) in {"one radish": one, "12 items": tray()}.items():
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        with mock.patch.dict(chain.STEPS, denoise=chain.denoise_everywhere):
            everywhere = mask_of(picture)
        near = mask_of(picture)
        times = race(
            lambda picture=picture: foodgauge.measure(picture, recipe=recipe),
            lambda grey=grey: chain.denoise_everywhere(grey),
            7,
        )
        detail = f"IoU {iou(near, everywhere):.4f} with it, {iou(near, truth > 0):.4f} with the truth."
        show(f"The whole radish chain, {name}", times[0], "whole-frame non-local means alone", times[1], 5, detail)


def ga():
    import hpelm
    import pygad
    from sklearn.model_selection import KFold

    from foodgauge.learn.elm import GAELMRegressor

    rng = np.random.default_rng(2)
    radishes = [Radish.random(rng) for _ in range(400)]
    x = np.array([[r.length_mm, r.width_mm, (1 - (r.width_mm / r.length_mm) ** 2) ** 0.5] for r in radishes])
    y = np.array([r.mass_g for r in radishes])
    x, y = (x - x.mean(axis=0)) / x.std(axis=0), (y - y.mean()) / y.std()
    (x, x_test), (y, y_test) = np.split(x, [200]), np.split(y, [200])
    model = GAELMRegressor(random_state=0)
    folds, predictions = list(KFold(5).split(x)), {}

    def machine(genes, rows):
        size = int(np.clip(round((genes[0] + 1) / 2 * model.hidden), 2, model.hidden))
        weights = genes[1:].reshape(-1, model.hidden)[:, :size]
        elm = hpelm.ELM(x.shape[1], 1, norm=model.penalty)
        elm.add_neurons(size, "sigm", weights[:-1].copy(), weights[-1].copy())
        elm.train(x[rows], y[rows], "r")
        return elm

    def fitness(_, genes, __):
        return -np.mean([np.mean((machine(genes, fit).predict(x[held])[:, 0] - y[held]) ** 2) for fit, held in folds])

    def peer():
        search = pygad.GA(
            num_generations=model.generations,
            sol_per_pop=model.population,
            num_parents_mating=model.population // 2,
            num_genes=1 + (x.shape[1] + 1) * model.hidden,
            fitness_func=fitness,
            init_range_low=-1,
            init_range_high=1,
            parent_selection_type="tournament",
            crossover_type="uniform",
            keep_elitism=2,
            random_seed=0,
            suppress_warnings=True,
        )
        with contextlib.redirect_stdout(io.StringIO()):
            search.run()
            best = search.best_solution(search.last_generation_fitness)[0]
            predictions["peer"] = machine(best, slice(None)).predict(x_test)[:, 0]

    times = race(lambda: model.fit(x, y), peer, 3)
    errors = [np.sqrt(np.mean((predicted - y_test) ** 2)) for predicted in (model.predict(x_test), predictions["peer"])]
    detail = "Test RMSE {:.3f} and {:.3f} SD.".format(*errors)
    show(f"GA-ELM, {model.population} x {model.generations}", times[0], "PyGAD with hpelm", times[1], 8, detail)


RADIOMICS = """
import logging, statistics, sys, time
import numpy as np, SimpleITK as sitk
from radiomics import glcm, glrlm
logging.disable()
levels = np.load(sys.argv[1])[None].astype(np.int32)
image, mask = sitk.GetImageFromArray(levels), sitk.GetImageFromArray(np.ones_like(levels))
wanted = {
    glcm.RadiomicsGLCM: "JointEnergy Contrast Correlation Idm",
    glrlm.RadiomicsGLRLM: "ShortRunEmphasis LongRunEmphasis GrayLevelNonUniformityNormalized"
    " RunLengthNonUniformityNormalized",
}
times = []
for _ in range(5):
    start, values = time.perf_counter(), []
    for kind, names in wanted.items():
        features = kind(image, mask, binWidth=1, force2D=True)
        for name in names.split():
            features.enableFeatureByName(name)
        results = features.execute()
        values += [float(results[name]) for name in names.split()]
    times.append(1000 * (time.perf_counter() - start))
print(statistics.median(times), *values)
"""


def texture():
    from skimage.feature import graycomatrix, graycoprops

    rng = np.random.default_rng(3)
    scenes = {"sheet": sheet(6, rng, (1024, 1024)), "noise": rng.integers(0, 256, (1024, 1024, 3), np.uint8)}
    for name, picture in scenes.items():
        levels = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) // 8

        def ours(picture=picture):
            return foodgauge.measure(picture, features=["texture"], whole_frame=True)

        def peer(levels=levels):
            return graycomatrix(levels, [1], np.radians([0, 45, 90, 135]), 32, symmetric=True, normed=True)

        values = ours()[["asm", "con", "cor", "idm", "sre", "lre", "gld", "rld"]].to_numpy()[0]
        np.testing.assert_allclose(values[1], graycoprops(peer(), "contrast").mean(), rtol=1e-6)
        times = race(ours, peer, 21)
        show(f"Nine features, {name}", times[0], "scikit-image's GLCM alone", times[1], 1.5)
        if python := os.environ.get("RADIOMICS_PYTHON"):
            with tempfile.TemporaryDirectory() as folder:
                np.save(f"{folder}/levels.npy", levels)
                peer_ms, *theirs = map(
                    float, subprocess.check_output([python, "-c", RADIOMICS, f"{folder}/levels.npy"]).split()
                )
            np.testing.assert_allclose(values, theirs, rtol=1e-5, atol=1e-7)
            show(f"Nine features, {name}", times[0], "pyradiomics", peer_ms, 25)


TIMED = """
import sys, foodgauge, numpy
folder, data = sys.argv[1:3]
work = eval("lambda: " + sys.argv[3])
for _ in sys.stdin:
    work()
    print("done", flush=True)
"""


def released():
    """Each version in a process of its own, in turns. The first round loads what it needs, and does not count."""
    if not (source := os.environ.get("RELEASED_SOURCE")):
        print("Version 0.1.0 was not run: set RELEASED_SOURCE.")
        return
    plates = [str(path) for path in sorted((DATA / "plates" / "photos").iterdir())[3::13]]
    least = "foodgauge.Recipe().changed(find={'min_area_px': 500})"
    works = {
        "Ten photos of plates": (f"[foodgauge.measure(photo, coin_mm=25) for photo in {plates}]", 5, 1),
        "3,000 items in a photo": (f"foodgauge.measure(numpy.load(folder + '/grid.npy'), recipe={least})", 2, 3),
        "train on shrimp-whole": ("foodgauge.train(data + '/shrimp-whole/train.csv', 'mass_g', group='item')", 2, 1),
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/grid.npy", scaling.grid_photo(3000))
        for name, (code, bound, rounds) in works.items():
            start = partial(subprocess.Popen, [sys.executable, "-c", TIMED, folder, DATA, code], **pipes)
            with start() as ours, start(env=os.environ | {"PYTHONPATH": source}) as theirs:

                def once(process):
                    process.stdin.write(b"\n")
                    process.stdin.flush()
                    assert process.stdout.readline().strip() == b"done"

                times = race(partial(once, ours), partial(once, theirs), rounds)
            show(name, times[0], "version 0.1.0", times[1], bound)


def coffee(folder, rows):
    """A sheet of some of the coffee beans."""
    table = pd.read_csv(DATA / "coffee" / "train.csv").sample(rows, random_state=0)
    table.assign(image=[DATA / "coffee" / image for image in table["image"]]).to_csv(f"{folder}/beans.csv", index=False)
    return f"{folder}/beans.csv"


def network():
    """One crop, and those of a tray, through the model file and through the same backbone in eager torch."""
    import timm
    import torch

    with tempfile.TemporaryDirectory() as folder:
        file = foodgauge.train(coffee(folder, 80), "label", method="cnn", epochs=1).model.file
    eager = timm.create_model(file.card.network.backbone, pretrained=True).eval()
    size = file.card.recipe.crop.size_px
    for count, rounds in ((1, 100), (32, 15)):
        crops = np.random.default_rng(0).integers(0, 256, (count, size, size, 3), np.uint8)
        tensor = torch.from_numpy(crops).permute(0, 3, 1, 2).float().contiguous()
        with torch.inference_mode():
            times = race(partial(file.run, None, crops), partial(eager.forward_features, tensor), rounds)
        show(f"MobileNetV3 at {size} px, {count} at once", times[0], "eager torch", times[1], 5)


def study(rows=800, epochs=6):
    """The plain loop runs every epoch of one setting through the whole network, and is counted twenty times."""
    import timm
    import torch

    from foodgauge.learn.deep.views import view_of

    with tempfile.TemporaryDirectory() as folder:
        sheet, start = coffee(folder, rows), time.perf_counter()
        runs = foodgauge.study("tuning", sheet, "label", frozen=16, epochs=epochs).runs
        ours, table = time.perf_counter() - start, pd.read_csv(sheet)
    crops = [cv2.resize(cv2.imread(image), (160, 160)) for image in table["image"]]
    labels, rng = torch.tensor(pd.factorize(table["label"])[0]), np.random.default_rng(0)
    backbone, dense = (
        timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True).eval(),
        torch.nn.Linear(960, 4),
    )
    backbone.requires_grad_(False).blocks[-1].requires_grad_().train()
    optimiser = torch.optim.AdamW([*backbone.blocks[-1].parameters(), *dense.parameters()])

    def scores(batch, views):
        x = torch.from_numpy(np.stack([view_of(crops[row], rng.integers(views), rng) for row in batch]))
        return dense(
            torch.dropout(backbone.forward_features(x.permute(0, 3, 1, 2) / 255).mean((2, 3)), 0.25, views > 1)
        )

    start = time.perf_counter()
    for _ in range(epochs):
        for batch in torch.randperm(int(0.7 * rows)).split(32):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(scores(batch, 8), labels[batch]).backward()
            optimiser.step()
        with torch.no_grad():
            [scores(batch, 1) for batch in torch.arange(int(0.9 * rows), rows).split(32)]
    peer = (time.perf_counter() - start) / epochs * sum(len(run.history.loss) for run in runs)
    show(f"20 settings, {rows} beans, {epochs} epochs", 1000 * ours, "a plain loop each", 1000 * peer, 5)


def memory():
    for rows in (240, 2400):
        with tempfile.TemporaryDirectory() as folder:
            options = "--target", "label", "--method", "cnn", "--epochs", 2, "-o", f"{folder}/m.onnx"
            seconds, used = watched("train", coffee(folder, rows), *options)
        print(f"train --method cnn on {rows} beans, 2 epochs: {seconds:.0f} s, {max(used):.0f} MB")


if __name__ == "__main__":
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    every = shape, sorghum, plantcv, radish, ga, texture, released, *scaling.BENCHMARKS, network, study, memory
    benchmarks = {function.__name__: function for function in every}
    logging.disable(logging.WARNING)
    for chosen in sys.argv[1:] or benchmarks:
        benchmarks[chosen]()
