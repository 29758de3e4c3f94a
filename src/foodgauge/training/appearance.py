"""Let a frozen backbone's embedding of each crop join the measurements."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from foodgauge.batch.executor import mapped
from foodgauge.batch.options import BatchOptions
from foodgauge.core.assumptions import tell
from foodgauge.core.types import Array
from foodgauge.files.rows import RowFile
from foodgauge.learn.appearance import Appearance
from foodgauge.learn.backbone_file import BackboneFile
from foodgauge.learn.examples import Examples
from foodgauge.learn.frozen import LAYOUT, POOLED, FrozenBackbone
from foodgauge.learn.search import APPEARANCE, Candidate, Search
from foodgauge.model.card import Network
from foodgauge.training.samples import Sample
from foodgauge.training.training_set import TrainingSet
from foodgauge.training.views import pooled

_DIGEST_BYTES = 16
_LAYOUT_VALUES = 5e7
"""The layout has thousands of values a crop, so it is tried only while they all take 200 MB."""
_FOR_SCALING = 150


@dataclass(frozen=True)
class Embedded:
    """Examples with the columns of an `appearance`, and the sets of inputs that take them."""

    appearance: Appearance
    examples: Examples
    families: dict[str, tuple[str, ...]]

    @property
    def network(self) -> Network:
        backbone = self.appearance.backbone
        blocks = backbone.blocks
        return Network(backbone=backbone.name, blocks=blocks, frozen=blocks, layers=backbone.layers, tuning={})


def embedded(
    training_set: TrainingSet, backbone: FrozenBackbone, options: BatchOptions, is_beside: bool = False
) -> Embedded:
    """`is_beside` adds sets that have the shape, or all the measurements, too."""
    examples, views, samples = training_set.examples, training_set.views, training_set.samples
    features = _features(training_set, [*samples, *training_set.changed], backbone, options)
    owners = np.arange(len(samples)).repeat([len(sample.photos) for sample in samples])
    groups = examples.groups[owners]
    originals = {kind: values[: len(groups)] for kind, values in features.items()}
    names = (views and views.names) or ("",)
    appearance = Appearance.of(backbone, originals, groups, names, training_set.settings.seed)

    parts = [appearance.components[kind](values) for kind, values in features.items()]
    x = np.hstack([pooled([*samples, *training_set.changed], part, views) for part in parts])
    columns = tuple(name for kind in features for name in appearance.columns(kind))
    changed = examples.changed and replace(examples.changed, x=np.hstack([examples.changed.x, x[len(samples) :]]))
    singles = None
    if views and not views.names and examples.columns:
        measured = [training_set.inputs_of(photo) for sample in samples for photo in sample.photos]
        singles = np.hstack([np.array(measured, float), *(part[: len(owners)] for part in parts)]), owners
    wider = replace(
        examples,
        x=np.hstack([examples.x, x[: len(samples)]]),
        columns=examples.columns + columns,
        embedded=frozenset(columns),
        changed=changed,
        singles=singles,
    )
    alone = {APPEARANCE: appearance.columns(POOLED)}
    alone |= {f"{APPEARANCE} by place": appearance.columns(LAYOUT)} if LAYOUT in features else {}
    most = max(map(len, training_set.families.values()), default=0) if is_beside else -1
    beside = {n: inputs for n, inputs in training_set.families.items() if len(inputs) == most or n == "shape"}
    families = alone | {
        f"{name} + {a}": inputs + looks for name, inputs in beside.items() for a, looks in alone.items()
    }
    return Embedded(appearance, wider, families)


def scaled_rightly(training_set: TrainingSet, file: BackboneFile, options: BatchOptions) -> FrozenBackbone:
    """With the scaling of pixels under which its features predict some of the examples best."""
    if len(file.scalings) == 1:
        return file.backbone(file.scalings[0])
    examples = training_set.examples
    rows = np.arange(len(examples.y))[:: len(examples.y) // _FOR_SCALING + 1]
    few = Examples(np.empty((len(rows), 0)), (), examples.y[rows], examples.groups[rows], classes=examples.classes)
    some = replace(training_set, examples=few, samples=[training_set.samples[row] for row in rows], changed=[])

    def loss(scaling: str) -> float:
        result = embedded(some, file.backbone(scaling), options)
        search = Search(result.examples, training_set.settings.seed, None, lambda: None)
        with threadpool_limits(1):
            return float(search.losses(Candidate("ridge", result.families[APPEARANCE])).mean())

    best = min(file.scalings, key=loss)
    training_set.assumptions.extend(tell([f"{file.path.name} gets its pixels {best}, which validated best."]))
    return file.backbone(best)


def _features(
    training_set: TrainingSet, samples: Sequence[Sample], backbone: FrozenBackbone, options: BatchOptions
) -> dict[str, Array]:
    """A row for each photo of each sample. They are kept in the work folder, each after the digest of its crop."""
    crops, places = training_set.crops, [photo.place for sample in samples for photo in sample.photos]
    assert crops is not None
    widths = {
        kind: values.size
        for kind, values in backbone.embed(crops.take(places[:1])).items()
        if kind == POOLED or len(places) * values.size <= _LAYOUT_VALUES
    }
    name = _digest(backbone.model.SerializeToString() + ascii(widths).encode()).hex()
    file = RowFile(crops.path.with_name(f"{name}.embedded"), (_DIGEST_BYTES + 4 * sum(widths.values()),), "uint8")
    rows = {file.take([row])[0, :_DIGEST_BYTES].tobytes(): row for row in range(file.count)}
    digests = [_digest(crops.take([place]).tobytes()) for place in places]
    missing = {digest: place for digest, place in zip(digests, places, strict=True) if digest not in rows}
    singles = (crops.take([place]) for place in missing.values())
    results = mapped(backbone.embed, singles, len(missing), options.workers, in_threads=True)
    for done, (digest, result) in enumerate(zip(missing, results, strict=True), 1):
        options.progress("Embedding", done, len(missing))
        values = np.nan_to_num(np.hstack([result[kind] for kind in widths]), posinf=0, neginf=0)
        rows[digest] = file.count
        file.append(np.frombuffer(digest + values.tobytes(), np.uint8))
    features = file.take(rows[digest] for digest in digests)[:, _DIGEST_BYTES:].view(np.float32)
    return dict(zip(widths, np.split(features, np.cumsum(list(widths.values()))[:-1], axis=1), strict=True))


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:_DIGEST_BYTES]
