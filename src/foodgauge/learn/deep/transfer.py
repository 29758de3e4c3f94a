"""Transfer learning from start to end: fine-tuning with a check on held-out groups, and the file."""

import time
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from foodgauge.core.types import Array
from foodgauge.learn.classes import best_sharpness, probabilities
from foodgauge.learn.deep.backbone import Backbone
from foodgauge.learn.deep.cache import Activations, Crops, device, name_for, run
from foodgauge.learn.deep.finetune import FineTuning, Tail, fit
from foodgauge.learn.deep.portable import Predictor, export_network
from foodgauge.learn.examples import Examples
from foodgauge.learn.folds import fold_numbers
from foodgauge.learn.search import FOLDS
from foodgauge.learn.tuning import HoldOut, NetworkOptions
from foodgauge.model.card import Card
from foodgauge.model.file import ModelFile

_STOP_FOLDS = 8
_LAST_EPOCHS = 3


@dataclass(frozen=True)
class CalibratedTail:
    """A tail, and how its outputs become calibrated scores or the number."""

    tail: Tail
    activations: Activations
    """What it takes."""
    gain: float
    offset: float


class Transfer:
    def __init__(self, examples: Examples, crops: Crops, backbone: Backbone, seed: int) -> None:
        self.examples, self.crops, self.backbone, self.seed = examples, crops, backbone, seed
        self._classes = len(examples.classes)
        self._mean, self._scale = (0.0, 1.0) if self._classes else (float(examples.y.mean()), float(examples.y.std()))
        # The hold-out is the first of the folds that every other method is compared on.
        rng = np.random.default_rng(seed)
        is_held = fold_numbers(examples.y, examples.groups, FOLDS, rng) == 0
        rest = np.flatnonzero(~is_held)
        stops = fold_numbers(examples.y[rest], examples.groups[rest], _STOP_FOLDS, rng) == 0
        self.held, self.stopping, self._training = np.flatnonzero(is_held), rest[stops], rest[~stops]

    @property
    def name(self) -> str:
        """Of all that a run depends on, but for its settings."""
        return name_for(
            self.crops.digest, self.backbone.digest, self.examples.y.tobytes(), self.held.tobytes(), self.seed
        )

    def fine_tuning(self, tuning: NetworkOptions) -> FineTuning:
        activations = Activations(self.crops, self.backbone, self.backbone.depth(tuning.frozen), self.seed)
        y = self.examples.y if self._classes else (self.examples.y - self._mean) / self._scale
        return FineTuning(activations, y, self._classes, tuning, self.seed)

    def tuned(self, fine_tuning: FineTuning, stage: str = "Training") -> tuple[HoldOut, CalibratedTail]:
        """Stopped and calibrated on one set of groups, and checked on another that had no part in either."""
        start, tail, tuning, y = time.perf_counter(), fine_tuning.new_tail(), fine_tuning.tuning, self.examples.y
        history = fit(fine_tuning, tail, self._training, self.stopping, tuning.epochs, tuning.learning_rate, stage)
        stopping, held = (
            np.nan_to_num(fine_tuning.outputs(tail, rows).astype(float)) for rows in (self.stopping, self.held)
        )
        loss = fine_tuning.loss(torch.from_numpy(held).float(), self.held).item()
        if self._classes:
            predicted = probabilities(np.concatenate([stopping, held]), best_sharpness(stopping, y[self.stopping]))
            gain = best_sharpness(np.concatenate([stopping, held]), y[np.r_[self.stopping, self.held]])
        else:
            predicted, gain = np.concatenate([stopping, held])[:, 0] * self._scale + self._mean, self._scale
        trained = sum(values.numel() for values in tail.parameters())
        return HoldOut(
            predicted[len(stopping) :], predicted[: len(stopping)], loss, history, trained, time.perf_counter() - start
        ), CalibratedTail(tail, fine_tuning.activations, gain, self._mean)

    def finish(self, fine_tuning: FineTuning, calibrated: CalibratedTail) -> None:
        """A few gentle epochs on all rows, so that the model learns from the held-out ones too."""
        epochs, rate = min(_LAST_EPOCHS, fine_tuning.tuning.epochs), fine_tuning.tuning.learning_rate / 3
        rows = np.arange(len(fine_tuning.y))
        fit(fine_tuning, calibrated.tail, rows, None, epochs, rate, "Finishing on all items")
        if not self._classes:  # It learnt from turned views, and would have a bias for plain ones.
            bias = float((fine_tuning.outputs(calibrated.tail, rows)[:, 0] - fine_tuning.y).mean())
            with torch.no_grad():
                calibrated.tail.dense.bias.sub_(bias)

    def predictor(self, calibrated: CalibratedTail, card: Card, sample: int | None = None) -> Predictor:
        """With `sample`, only so many crops teach it what is familiar."""
        predictor = (
            Predictor(self.backbone, calibrated.tail, card, calibrated.gain, calibrated.offset).to(device()).eval()
        )
        rows = np.arange(len(self.crops))[:: len(self.crops) // (sample or 1500) + 1]
        with torch.no_grad():
            views = (calibrated.activations.take(part, 0 * part) for part in np.array_split(rows, len(rows) // 32 + 1))
            embeddings = torch.cat(list(map(calibrated.tail.eval().embed, views)))
        predictor.remember(embeddings.cpu().numpy(), self.examples.groups[rows])
        self.crops.progress("Writing the model", 0, None)
        return predictor

    def export(self, calibrated: CalibratedTail, card: Card, sample: int | None = None) -> ModelFile:
        rows = range(0, len(self.crops), len(self.crops) // 8 + 1)
        return export_network(self.predictor(calibrated, card, sample), card, self.crops.take(rows))

    def scores(self, calibrated: CalibratedTail, crops: Array) -> Array:
        """Numbers or calibrated scores for any crops."""
        network = nn.Sequential(calibrated.activations.front, calibrated.tail).eval()
        parts = [run(network, crops[first : first + 8]) for first in range(0, len(crops), 8)]
        outputs = np.concatenate([np.empty((0, self._classes or 1)), *parts])
        scores = calibrated.gain * np.nan_to_num(outputs) + calibrated.offset
        return np.asarray(scores if self._classes else scores[:, 0])
