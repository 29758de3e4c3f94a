"""Train and teach on an NVIDIA GPU, and set the answers of onnxruntime-gpu beside those of the processor.

python benchmarks/gpu.py

It needs the extra `teach`, and onnxruntime-gpu in place of onnxruntime.
"""

import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from teaching import TAUGHT, photos, score, taught
from timing import DATA

# The program must find the GPU by itself, so this is asked in a process that has not loaded torch.
ON_GPU = """
import pathlib, sys
from foodgauge.files.graphs import is_on_gpu, session_of
assert is_on_gpu(session_of(pathlib.Path(sys.argv[1]).read_bytes()))
"""


def run(*words, **variables):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "foodgauge", *map(str, words)], check=True, env=os.environ | variables)
    return time.perf_counter() - start


def compared(name, *words):
    """The table from the GPU."""
    paths = TAUGHT / f"{name}-gpu.csv", TAUGHT / f"{name}-cpu.csv"
    seconds = run(*words, "-o", paths[0]), run(*words, "-o", paths[1], CUDA_VISIBLE_DEVICES="")
    gpu, cpu = map(pd.read_csv, paths)
    numbers = gpu.select_dtypes("number").columns
    pd.testing.assert_frame_equal(gpu.drop(columns=numbers), cpu.drop(columns=numbers))
    gaps = ((gpu[numbers] - cpu[numbers]).abs() / cpu[numbers].abs().max()).max()
    print(
        f"{name}: {len(gpu)} rows with the same words and flags. The largest gap is {gaps.max():.1e} of the column's"
        f" greatest value, in {gaps.idxmax()}. GPU {seconds[0]:.1f} s, processor {seconds[1]:.1f} s.",
        flush=True,
    )
    return gpu


def coffee():
    model, beans = TAUGHT / "coffee.onnx", DATA / "coffee"
    seconds = run("train", beans / "train.csv", "--target", "label", "-o", model)
    subprocess.run([sys.executable, "-c", ON_GPU, model], check=True)
    table = compared("coffee", "predict", model, beans / "test.csv")
    accuracy = np.mean(table["label"] == table["label_reference"])
    print(f"coffee: trained in {seconds:.0f} s; test accuracy {accuracy:.1%}.", flush=True)


if __name__ == "__main__":
    coffee()
    finder, nuts = taught("nuts"), photos("nuts", "test")
    print("nuts:", score(finder, nuts))
    compared("nuts", "measure", *nuts, "--finder", finder)
