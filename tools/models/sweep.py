#!/usr/bin/env python3
"""Exports many architectures, verifies them against ONNX Runtime, and prints a Markdown table.

A model that FOLDER already holds is not exported again. The exit status is 1 unless every model
passed on every device. It needs the Python packages of export.py, and onnxscript.
"""

import argparse
import contextlib
import json
import subprocess
import sys
from pathlib import Path

import torch
from catalog import ARCHITECTURES, Architecture
from data_sets import write_data_sets


def export(architecture: Architecture, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    model, inputs = architecture.build()
    with torch.no_grad(), contextlib.redirect_stdout(sys.stderr):
        torch.onnx.export(
            model.eval(),
            tuple(inputs.values()),
            folder / "model.onnx",
            input_names=list(inputs),
            opset_version=architecture.opset,
            dynamo=architecture.exporter == "dynamo",
        )
    write_data_sets(folder, [inputs])


def verify(tenon: str, device: str, folder: Path) -> tuple[bool, str]:
    """Returns whether the model passed, with its largest relative error or else the verdict."""
    command = [tenon, "verify", "--json", "-d", device, str(folder)]
    process = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if process.returncode < 0 or not process.stdout:
        return False, f"ended with status {process.returncode}"
    [result] = json.loads(process.stdout)["folders"]
    if result["verdict"] != "passed":
        return False, result["verdict"]
    return True, f"{max(output['relative_error'] for output in result['outputs']):.0e}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="each model goes into FOLDER/NAME")
    parser.add_argument("--models", nargs="+", choices=ARCHITECTURES, default=list(ARCHITECTURES))
    parser.add_argument("--devices", nargs="*", default=["CPU", "OPENCL"], help="none: only export")
    parser.add_argument("--tenon", default="build/bin/tenon", help="the command (%(default)s)")
    arguments = parser.parse_args()
    headings = ["Architecture", "Task", "Exporter", "Opset", *arguments.devices]
    print_row(*headings)
    print_row(*["---"] * len(headings))
    passes = 0
    for name in arguments.models:
        architecture = ARCHITECTURES[name]
        folder = arguments.folder / name
        if not (folder / "test_data_set_0").exists():
            export(architecture, folder)
        results = [verify(arguments.tenon, device, folder) for device in arguments.devices]
        passes += all(passed for passed, _ in results)
        cells = [cell for _, cell in results]
        print_row(name, architecture.task, architecture.exporter, architecture.opset, *cells)
    if arguments.devices:
        print(f"\n{passes} of {len(arguments.models)} are right on every device.")
    return 0 if passes == len(arguments.models) else 1


if __name__ == "__main__":
    sys.exit(main())
