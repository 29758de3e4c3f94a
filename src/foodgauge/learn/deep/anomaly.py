"""Learn what sound items look like to a frozen backbone, in a model whose size does not grow with their number.

An item is unusual as a whole where its pooled features lie far from their Gaussian, at several depths. It is
unusual in one place where a local feature lies far from all in a bank of sound ones, which gives the map too.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from foodgauge.core.types import Array
from foodgauge.learn.deep.backbone import Backbone
from foodgauge.learn.deep.cache import Crops, device, run
from foodgauge.learn.deep.portable import Stages, layer_depths
from foodgauge.learn.folds import fold_numbers
from foodgauge.stats.detection import threshold_for

_DEPTHS = 3
_BANK, _BANK_ITEMS = 4096, 256
_SHRINKAGE = 0.05
_WORST_SHARE = 0.05
_FOLDS = 10


class Detector(nn.Module):
    """Gives the score, which is 0 for a typical sound item and 1 at the threshold, then the map and the layers."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        # Weights of half precision change nothing that matters here, and halve the file.
        self.stages = Stages(backbone, layer_depths(backbone)).half().float()
        self.bank = nn.Buffer(torch.zeros(1))
        self.gaussians = nn.ModuleList()
        self.total = nn.Linear(1, 1)

    def pooled(self, layers: list[Tensor]) -> list[Tensor]:
        return [layer.mean(dim=(2, 3)) for layer in layers[::-2][:_DEPTHS]]

    def local(self, layers: list[Tensor]) -> Tensor:
        """Items by places by channels, each of length 1."""
        return nn.functional.normalize(layers[-1].flatten(2).transpose(1, 2), dim=2)

    def summed_up(self, distances: Tensor) -> list[Tensor]:
        """Of each item's places: the mean of the most unusual, and of all."""
        return [distances.topk(math.ceil(_WORST_SHARE * distances.shape[1]))[0].mean(dim=1), distances.mean(dim=1)]

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        layers = self.stages(crops)
        distances = 1 - (self.local(layers) @ self.bank).amax(dim=2)
        wholes = [
            whiten(pooled).norm(dim=1) for whiten, pooled in zip(self.gaussians, self.pooled(layers), strict=True)
        ]
        score = self.total(torch.stack([*wholes, *self.summed_up(distances)], dim=1))[:, 0]
        return score, distances.reshape(-1, 1, *layers[-1].shape[2:]), *layers


def learn_sound(
    crops: Crops, backbone: Backbone, groups: Array, false_reject: float, seed: int
) -> tuple[Detector, Array, int]:
    """The detector, each item's score by the other folds, and the number of folds."""
    rng, detector = np.random.default_rng(seed), Detector(backbone).to(device()).eval()
    folds = fold_numbers(np.zeros(len(groups)), groups, _FOLDS, rng)
    bank, owners = _bank(detector, crops, folds, rng)
    pooled, places = [], []
    for rows, chunk in crops.chunks("Scoring sound items"):
        with torch.inference_mode():
            layers = detector.stages(torch.from_numpy(chunk).to(device()))
            is_own = torch.from_numpy(folds[rows, None, None] == owners).to(device())
            distances = 1 - (detector.local(layers) @ bank).masked_fill(is_own, -1).amax(dim=2)
            pooled.append([features.cpu().numpy() for features in detector.pooled(layers)])
            places.append(torch.stack(detector.summed_up(distances), dim=1).cpu().numpy())

    wholes = []
    for features in map(np.concatenate, zip(*pooled, strict=True)):
        held = np.empty(len(features))
        for fold in np.unique(folds):
            weights, biases = _whitening(features[folds != fold])
            held[folds == fold] = np.linalg.norm(features[folds == fold] @ weights + biases, axis=1)
        wholes.append(held)
        detector.gaussians.append(_linear(*_whitening(features)))
    terms = np.column_stack([*wholes, np.concatenate(places)])
    weights = 1 / np.maximum(terms.std(axis=0), 1e-3 * terms.mean(axis=0) + 1e-6)
    totals = terms @ weights
    typical = float(np.median(totals))
    span = max(threshold_for(totals, false_reject) - typical, 0.1) * (1 + 1e-6)
    detector.bank, detector.total = nn.Buffer(bank), _linear(weights[:, None] / span, np.array([-typical / span]))
    return detector, (totals - typical) / span, len(set(folds))


def _bank(detector: Detector, crops: Crops, folds: Array, rng: np.random.Generator) -> tuple[Tensor, Array]:
    """Local features as columns, from places all over some items of every fold, and the fold that each is from."""
    rows = np.argsort(folds, kind="stable")[np.unique(np.linspace(0, len(folds) - 1, _BANK_ITEMS).astype(int))]
    parts = []
    for done, row in enumerate(rows):
        crops.progress("Sampling sound items", done, len(rows))
        (local,) = run(lambda crop: detector.local(detector.stages(crop)), crops.take([row]))
        parts.append(local[rng.permutation(len(local))[: _BANK // len(rows)]])
    return torch.from_numpy(np.concatenate(parts).T.copy()).half().float().to(device()), np.repeat(
        folds[rows], len(parts[0])
    )


def _whitening(features: Array) -> tuple[Array, Array]:
    """The line whose outputs have the Mahalanobis distance as their length, with the covariance shrunk."""
    mean = features.mean(axis=0, dtype=float)
    variances, axes = np.linalg.eigh((features - mean).T @ (features - mean) / len(features))
    weights = axes / np.sqrt(np.maximum(variances, 0) + _SHRINKAGE * variances.mean() + 1e-6)
    return weights, -mean @ weights


def _linear(weights: Array, biases: Array) -> nn.Linear:
    layer = nn.Linear(*weights.shape)
    layer.load_state_dict({"weight": torch.from_numpy(weights.T), "bias": torch.from_numpy(biases)})
    return layer
