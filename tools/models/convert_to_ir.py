#!/usr/bin/env python3
"""Converts ONNX test-data folders to OpenVINO IR, for `tenon verify`.

Each folder keeps its inputs. The stored outputs are OpenVINO's, in f32, from the saved files.
A model is left out, with the reason, if OpenVINO cannot run it or disagrees with its ONNX outputs.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import openvino as ov
from numpy.typing import NDArray

Tensors = Sequence[NDArray[Any]]

EXACT = {
    "INFERENCE_PRECISION_HINT": "f32",
    "EXECUTION_MODE_HINT": "ACCURACY",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0",
    "INFERENCE_NUM_THREADS": "1",
}


def load_tensors(data_set: Path, kind: str) -> Tensors:
    count = len(list(data_set.glob(f"{kind}_*.pb")))
    files = (data_set / f"{kind}_{index}.pb" for index in range(count))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def save_case(folder: Path, model: ov.Model, data_sets: list[Tensors], compress: bool) -> None:
    """Writes the model, the inputs, and the outputs that OpenVINO computes."""
    folder.mkdir(parents=True, exist_ok=True)
    ov.save_model(model, folder / "model.xml", compress)
    compiled = ov.Core().compile_model(folder / "model.xml", "CPU", EXACT)
    for number, inputs in enumerate(data_sets):
        outputs = compiled([np.array(array) for array in inputs]).to_tuple()
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir(exist_ok=True)
        for kind, arrays in (("input", inputs), ("output", outputs)):
            for index, array in enumerate(arrays):
                tensor = onnx.numpy_helper.from_array(array)
                onnx.save_tensor(tensor, data_set / f"{kind}_{index}.pb")


def agrees(actual: NDArray[Any], expected: NDArray[Any]) -> bool:
    if not np.array_equal(np.isnan(actual), np.isnan(expected)):  # This compares the shapes too.
        return False
    first, second = (
        np.nan_to_num(x.astype(float), posinf=1, neginf=-1) for x in (actual, expected)
    )
    return bool(np.linalg.norm(first - second) <= 1e-3 * np.linalg.norm(second) + 1e-5)


def convert(source: Path, folder: Path, compress: bool) -> None:
    data_sets = sorted(source.glob("test_data_set_*"))
    inputs = [load_tensors(data_set, "input") for data_set in data_sets]
    if any(array.dtype.kind not in "biuf" for arrays in inputs for array in arrays):
        raise ValueError("an input is no tensor of plain numbers")
    save_case(folder, ov.convert_model(source / "model.onnx"), inputs, compress)
    for number, data_set in enumerate([] if compress else data_sets):
        actual = load_tensors(folder / f"test_data_set_{number}", "output")
        pairs = zip(actual, load_tensors(data_set, "output"), strict=True)
        if not all(agrees(*pair) for pair in pairs):
            raise ValueError("OpenVINO's outputs differ from the stored ones")


def convert_all(sources: list[Path], target: Path, compress: bool) -> None:
    """Names each model before it begins, so that the parent knows where a crash happened."""
    for source in sources:
        print(source, flush=True)
        try:
            convert(source, target / source.name, compress)
        except Exception as error:  # OpenVINO raises many kinds of error.
            shutil.rmtree(target / source.name, ignore_errors=True)
            reason = str(error).strip().splitlines()[-1]
            print(f"{source.name}: left out: {reason}", file=sys.stderr)


def supervise(sources: list[Path], target: Path, compress: bool) -> None:
    """Starts a new worker after each crash, since OpenVINO crashes on a few of ONNX's tests."""
    while sources:
        command = [sys.executable, __file__, "--worker", *["--compress"] * compress, str(target)]
        worker = subprocess.run(
            [*command, *sources], stdout=subprocess.PIPE, text=True, check=False
        )
        begun = set(worker.stdout.splitlines())
        done = sum(str(source) in begun for source in sources)
        if done == 0:
            raise SystemExit("the worker did not start")
        if worker.returncode != 0:
            shutil.rmtree(target / sources[done - 1].name, ignore_errors=True)
            print(f"{sources[done - 1].name}: left out: OpenVINO crashed", file=sys.stderr)
        sources = sources[done:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path, help="each model goes into TARGET/NAME")
    parser.add_argument("sources", type=Path, nargs="+", help="folders with a model.onnx")
    parser.add_argument("--compress", action="store_true", help="store the weights as f16")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    sources = [source.resolve() for source in arguments.sources]
    for source in sources:
        # A conversion replaces the stored outputs there, and one that fails removes the folder.
        folder = arguments.target / source.name
        if (folder / "model.onnx").exists():
            parser.error(f"{folder} holds an ONNX model; choose another target")
    run = convert_all if arguments.worker else supervise
    run(sources, arguments.target, arguments.compress)


if __name__ == "__main__":
    main()
