"""The large networks that teach, from Hugging Face or from a folder. Both have the Apache-2.0 licence."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from foodgauge.core.errors import InputError, NoWeights, is_out_of_memory
from foodgauge.core.types import Array
from foodgauge.learn.deep.cache import device
from foodgauge.learn.frozen import MEAN, SD

log = logging.getLogger(__name__)

SAM, DINO = "facebook/sam2.1-hiera-tiny", "timm/vit_small_patch14_dinov2.lvd142m"
"""SAM 2: Ravi et al. 2024. DINOv2: Oquab et al. 2023."""
PATCH_PX = 14
_MEGABYTES = {SAM: 156, DINO: 88}
_FILES = ("config.json", "model.safetensors")


def load_sam(folder: Path | None) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    with _files_of(SAM, folder) as files:
        loaded: Any = transformers.Sam2Model.from_pretrained(files, use_safetensors=True, output_loading_info=True)
        if loaded[1]["missing_keys"]:
            raise ValueError("weights are missing")
    return loaded[0].eval().to(device())


def load_dino(folder: Path | None, **settings: Any) -> Any:
    logging.getLogger("timm").setLevel(logging.ERROR)
    with _files_of(DINO, folder) as files:
        weights = {"file": str(files / _FILES[1])}
        model = timm.create_model(DINO.partition("/")[2], pretrained=True, pretrained_cfg_overlay=weights, **settings)
    return model.eval().requires_grad_(False).to(device())


def normalised(picture: Array) -> torch.Tensor:
    """An RGB picture as both networks take it."""
    values = ((picture - np.array(MEAN, np.float32)) / np.array(SD, np.float32)).transpose(2, 0, 1)
    return torch.from_numpy(values[None]).to(device())


@contextmanager
def _files_of(name: str, folder: Path | None) -> Iterator[Path]:
    """The folder with a network's files: one of its name within `folder`, or else in the cache of downloads."""
    short = name.partition("/")[2]
    fetch = f"fetch {' and '.join(_FILES)} from huggingface.co/{name} into {Path(folder or 'DIR', short)}"
    cached = [try_to_load_from_cache(name, file) for file in _FILES]
    if folder:
        files = folder / short
        if not all((files / file).is_file() for file in _FILES):
            raise InputError(f"--teacher: {files} lacks the files of {name}. On a computer with internet, {fetch}.")
    elif all(isinstance(path, str) for path in cached):
        files = Path(str(cached[0])).parent
    else:
        log.info("Downloading %s from huggingface.co, once: %d MB, Apache-2.0 licence.", name, _MEGABYTES[name])
        try:
            for file in _FILES:
                files = Path(hf_hub_download(name, file)).parent
        except Exception:  # the hub and its HTTP client share no narrower base
            raise NoWeights(
                f"{name} could not be downloaded from huggingface.co. Connect to the internet, or {fetch} on another"
                " computer, and give --teacher DIR."
            ) from None
    try:
        yield files
    except Exception as error:  # nor do safetensors, timm and transformers
        if is_out_of_memory(error):
            raise
        raise InputError(f"The files of {name} in {files} are damaged. Delete them, and fetch them again.") from None
