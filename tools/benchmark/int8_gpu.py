#!/usr/bin/env python3
"""Compares a calibrated model on the GPU with its float original in f16, and prints a table.

The time on the device is the sum of each launch's least time in a profile. The other time is the
median from host input to host output. It fails unless the calibrated model's first output is within
a step of the CPU's, where a step is 1/255 of that output's range. It needs numpy and onnx.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from runtimes import print_table, report_of

Floats = NDArray[np.float32]
RUNS = 200


def first_output(tenon: str, flags: list[object]) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        report_of(tenon, "run", *flags, "-o", folder)
        output: Floats = np.load(Path(folder) / "output_0.npy")
        return output


def milliseconds(tenon: str, flags: list[object]) -> list[float]:
    profile = report_of(tenon, "bench", *flags, "-niter", RUNS, "-pc")
    plain = report_of(tenon, "bench", *flags, "-niter", RUNS)
    return [sum(step["min_ms"] for step in profile["steps"]), plain["latency_ms"]["median"]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("original", type=Path)
    add("calibrated", type=Path)
    add("batch", type=Path, help="a .npy file, with the input's rows along its first axis")
    add("--expected", type=Path, help="the CPU's output as .npy, made with winograd=off")
    add("--rounds", type=int, default=3, help="of which the fastest counts (%(default)s)")
    add("--options", nargs="+", default=[], metavar="KEY=VALUE", help="for the GPU")
    add("--tenon", default="build/bin/tenon", help="the command (%(default)s)")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    tenon = arguments.tenon
    shared = ["--json", "-b", len(np.load(arguments.batch)), "-i", arguments.batch]
    on_gpu = [*shared, "-d", "GPU", *(f"-p={option}" for option in arguments.options)]
    halves = [*on_gpu, "-m", arguments.original, "-p=precision=f16"]
    integers = [*on_gpu, "-m", arguments.calibrated]
    rounds = [
        [milliseconds(tenon, flags) for flags in (halves, integers)]
        for _ in range(arguments.rounds)
    ]
    rows = [
        [name, f"{half:.3f}", f"{integer:.3f}", f"{integer / half:.3f}"]
        for name, half, integer in zip(
            ["On the device", "Host to host"], *np.min(rounds, axis=0), strict=True
        )
    ]
    [device] = report_of(tenon, "devices", "--json", "-d", "GPU")
    print_table(f"{device['full_name']}, ms", ["Time", "f16", "INT8", "INT8 over f16"], rows)

    # Without VNNI, the CPU would compute the layers that suit Winograd's method in float.
    on_cpu = [*shared, "-d", "CPU", "-p=winograd=off", "-m", arguments.calibrated]
    expected = np.load(arguments.expected) if arguments.expected else first_output(tenon, on_cpu)
    steps = np.abs(first_output(tenon, integers) - expected).max() / (np.ptp(expected) / 255)
    print(f"\nThe largest difference from the CPU's output is {steps:.3f} steps.")
    if not steps <= 1:
        raise SystemExit("The GPU does not agree with the CPU")


if __name__ == "__main__":
    main()
