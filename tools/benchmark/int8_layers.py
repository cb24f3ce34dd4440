#!/usr/bin/env python3
"""Compares each layer of a calibrated model with ONNX Runtime's, given the same input.

The model is cut at its quantized activations, and each piece gets ONNX Runtime's levels, so no
layer's error reaches the next. It fails unless all levels are within one of ONNX Runtime's.
It needs numpy, onnx and onnxruntime.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from runtimes import report_of

Tensors = dict[str, NDArray[Any]]


def run_peer(model: onnx.ModelProto, feeds: Tensors, *, in_integers: bool) -> Tensors:
    options = onnxruntime.SessionOptions()
    # Without this entry, the peer's integer products saturate on a processor that lacks VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    if not in_integers:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [port.name for port in model.graph.output]
    return dict(zip(names, session.run(names, feeds), strict=True))


def expose_levels(model: onnx.ModelProto) -> None:
    """Makes the quantized activations the model's only outputs."""
    del model.graph.output[:]
    for node in model.graph.node:
        if node.op_type == "QuantizeLinear":
            model.graph.output.add(name=node.output[0])


def cut(model: onnx.ModelProto, levels: Tensors) -> Tensors:
    """Has each layer read its levels from a new input, and returns the values of those inputs."""
    feeds = {}
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in levels:
            given = levels[node.input[0]]
            node.input[0] += "_given"
            feeds[node.input[0]] = given
    for name, given in feeds.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(given.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, given.shape))
    return feeds


def run_tenon(command: list[str], model: onnx.ModelProto, feeds: Tensors) -> list[NDArray[Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        onnx.save(model, folder / "model.onnx")
        flags = []
        for index, (name, given) in enumerate(feeds.items()):
            path = folder / f"input_{index}.npy"
            np.save(path, given)
            flags += ["-i", f"{name}={path}"]
        report_of(*command, "--json", "-m", folder / "model.onnx", *flags, "-o", folder)
        return [np.load(folder / f"output_{index}.npy") for index in range(len(model.graph.output))]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("calibrated", type=Path)
    add("input", type=Path, help="a .npy file for the model's one input")
    add("--device", default="GPU", help="Tenon's device (%(default)s)")
    add("--options", nargs="+", default=[], metavar="KEY=VALUE", help="for that device")
    add("--tenon", default="build/bin/tenon", help="the command (%(default)s)")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    model = onnx.load(arguments.calibrated)
    feeds = {model.graph.input[0].name: np.load(arguments.input)}
    [floats] = run_peer(model, feeds, in_integers=False).values()
    [integers] = run_peer(model, feeds, in_integers=True).values()
    steps = np.abs(integers - floats).max() / (np.ptp(floats) / 255)
    print(f"ONNX Runtime's own output moves by {steps:.1f} steps when it computes in integers.")

    expose_levels(model)
    levels = run_peer(model, feeds, in_integers=False)
    feeds |= cut(model, levels)
    options = [f"-p={option}" for option in arguments.options]
    ours = run_tenon([arguments.tenon, "run", "-d", arguments.device, *options], model, feeds)
    pairs = zip(ours, levels.values(), strict=True)
    errors = np.concatenate([np.abs(own.astype(int) - peers).ravel() for own, peers in pairs])
    print(f"{np.count_nonzero(errors)} of {errors.size} levels differ, by at most {errors.max()}.")
    if errors.max() > 1:
        raise SystemExit("A layer does not agree with ONNX Runtime")


if __name__ == "__main__":
    main()
