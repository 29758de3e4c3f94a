"""Train a backbone's last blocks and one dense layer on cached views. An interrupted run goes on where it stopped."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from foodgauge.core.types import Array
from foodgauge.files.atomic import replacing
from foodgauge.learn.deep.backbone import Backbone
from foodgauge.learn.deep.cache import Activations, device, name_for
from foodgauge.learn.deep.quick import QuickGradients
from foodgauge.learn.deep.views import VIEWS
from foodgauge.learn.tuning import History, NetworkOptions

_LEAST_STEPS = 12
"""An epoch passes over a small set more than once, in other views, to have so many steps."""
_PATIENCE = 0.4
"""Training stops when this share of the epochs has passed without a lower loss."""


class Tail(nn.Module):
    """The trained blocks, then pooling, dropout and one dense layer."""

    def __init__(self, backbone: Backbone, depth: int, outputs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.blocks = nn.Sequential(backbone.part(depth, len(backbone.blocks)), backbone.as_map).requires_grad_()
        self.dropout, self.dense = nn.Dropout(dropout), nn.Linear(backbone.channels, outputs)
        nn.init.zeros_(self.dense.weight)
        nn.init.zeros_(self.dense.bias)

    def embed(self, x: Tensor) -> Tensor:
        maps: Tensor = self.blocks(x)
        return maps.mean((2, 3))

    def forward(self, x: Tensor) -> Tensor:
        outputs: Tensor = self.dense(self.dropout(self.embed(x)))
        return outputs


@dataclass(frozen=True)
class FineTuning:
    activations: Activations
    y: Array
    """Indices of classes, or standardised numbers."""
    classes: int
    tuning: NetworkOptions
    seed: int

    def new_tail(self) -> Tail:
        return Tail(self.activations.backbone, self.activations.depth, max(self.classes, 1), self.tuning.dropout).to(
            device()
        )

    def outputs(self, tail: Tail, rows: Array) -> Array:
        """For the crops as they are."""
        parts = np.array_split(rows, math.ceil(len(rows) / self.tuning.batch_size))
        with torch.no_grad():
            return torch.cat([tail.eval()(self.activations.take(part, 0 * part)) for part in parts]).cpu().numpy()

    def loss(self, outputs: Tensor, rows: Array, smoothing: float = 0.0) -> Tensor:
        """Each class weighs the same, however rare it is."""
        truth = torch.from_numpy(self.y[rows]).to(outputs.device)
        if not self.classes:
            return nn.functional.smooth_l1_loss(outputs[:, 0], truth.float(), beta=0.3)
        weights = torch.tensor(len(self.y) / self.classes / np.bincount(self.y), dtype=torch.float32).to(outputs.device)
        return (
            nn.functional.cross_entropy(outputs, truth, reduction="none", label_smoothing=smoothing) * weights[truth]
        ).mean()


def fit(
    fine_tuning: FineTuning, tail: Tail, rows: Array, held: Array | None, epochs: int, rate: float, stage: str
) -> History:
    """Train `tail` on `rows`, and leave it as it was at its lowest loss on the `held` rows, if there are any."""
    crops, size = fine_tuning.activations.crops, fine_tuning.tuning.batch_size
    steps = max(math.ceil(len(rows) / size), _LEAST_STEPS)
    optimiser = torch.optim.AdamW(tail.parameters(), rate, weight_decay=0.02, fused=device().type in ("cpu", "cuda"))
    facts = fine_tuning.activations.name, fine_tuning.tuning, fine_tuning.y.tobytes(), rows.tobytes(), epochs, rate
    start = tail.dense.weight.detach().cpu().numpy().tobytes()  # A second fit goes on from what the first has learnt.
    checkpoint = crops.work / f"{name_for(*facts, start, None if held is None else held.tobytes())}.checkpoint"
    history, best = History(), copy.deepcopy(tail.state_dict())
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device(), weights_only=True)
        history, best = History(**saved["history"]), saved["best"]
        tail.load_state_dict(saved["tail"])
        optimiser.load_state_dict(saved["optimiser"])

    while (epoch := len(history.loss)) < epochs and epoch - history.best <= max(_PATIENCE * epochs, 3):
        losses, hits = [], []
        with _seeded(fine_tuning.seed + epoch):
            for step, (batch, views) in enumerate(_batches(rows, size, steps, epoch, fine_tuning.seed), epoch * steps):
                crops.progress(stage, step, epochs * steps)
                share = (step + 0.5) / (epochs * steps)  # a short rise, and then half a cosine
                optimiser.param_groups[0]["lr"] = rate * min(share / 0.08, (1 + math.cos(math.pi * share)) / 2)
                activations = fine_tuning.activations.take(batch, views)
                with QuickGradients():
                    outputs = tail.train()(activations)
                optimiser.zero_grad()
                fine_tuning.loss(outputs, batch, smoothing=0.05).backward()  # type: ignore[no-untyped-call]
                optimiser.step()
                losses.append(fine_tuning.loss(outputs.detach(), batch).item())
                hits.append(outputs.argmax(dim=1).cpu().numpy() == fine_tuning.y[batch])
        history.loss.append(float(np.mean(losses)))
        if fine_tuning.classes:
            history.accuracy.append(float(np.concatenate(hits).mean()))
        if held is not None:
            scores = fine_tuning.outputs(tail, held)
            history.held_loss.append(fine_tuning.loss(torch.from_numpy(scores), held).item())
            if fine_tuning.classes:
                history.held_accuracy.append(float(np.mean(scores.argmax(axis=1) == fine_tuning.y[held])))
        if held is None or epoch == 0 or history.held_loss[-1] < history.held_loss[history.best]:
            history.best, best = epoch, copy.deepcopy(tail.state_dict())
        state: dict[str, Any] = {"tail": tail.state_dict(), "optimiser": optimiser.state_dict(), "best": best}
        with replacing(checkpoint) as draft, draft.open("wb") as file:
            torch.save(state | {"history": vars(history)}, file)
    crops.progress(stage, epochs * steps, epochs * steps)
    tail.load_state_dict(best)
    return history


def _batches(rows: Array, size: int, steps: int, epoch: int, seed: int) -> Iterator[tuple[Array, Array]]:
    """Full batches of rows, and a view of each. A row goes through all its views before it repeats one."""
    size = min(size, len(rows))
    passes = math.ceil(steps * size / len(rows) - 0.5) or 1
    rng = np.random.default_rng([seed, epoch])
    order = np.concatenate([rng.permutation(rows) for _ in range(passes + 1)])
    views = (order + epoch * passes + np.arange(len(order)) // len(rows)) % VIEWS
    for first in range(0, steps * size, size):
        yield order[first : first + size], views[first : first + size]


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Dropout draws from torch's own generator, which is left as the caller had it."""
    with torch.random.fork_rng(devices=[0] if device().type == "cuda" else []):
        torch.manual_seed(seed)
        yield
