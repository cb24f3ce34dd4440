"""Decides whether Tenon's outputs for a file of the corpus are right."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import openvino
from corpus_inputs import Feed
from corpus_runners import Outputs, Runner, load_onnx_runtime, load_openvino, load_tenon
from numpy.typing import NDArray
from runtimes import TOLERANCES

NARROW_SUFFIXES = ["_int8", "_int4_level4", "_int4", "_f16"]
ACTIVATION_LEVELS = 256
FINE_LEVELS = 1 << 20
FRAME = 512


@dataclass(frozen=True)
class Chaos:
    """Names the tensors of a model that magnify the last bit, so that no two runs agree after them.

    Every runtime gets the f32 model's values for the pinned ones. The watched ones come just before
    them, and are checked along with the outputs.
    """

    watched: list[str]
    pinned: list[str]


# Kokoro rounds its durations, and takes the phase of a spectrum that is nearly zero in most bins.
GENERATOR = "/decoder/decoder/generator"
CHAOTIC = {
    "kokoro": Chaos(
        ["/encoder/Div_output_0", f"{GENERATOR}/m_source/l_sin_gen/Transpose_1_output_0"],
        ["/encoder/Round_output_0", f"{GENERATOR}/Concat_3_output_0"],
    )
}


def norm(array: NDArray[np.float64]) -> float:
    """NumPy's own norm wakes BLAS's threads, whose spinning would count in the next timing."""
    return float(np.sqrt(np.square(array).sum()))


def relative_error(actual: Outputs, expected: Outputs) -> float:
    """Outputs of another length, as when a voice's durations round otherwise, are wholly wrong."""
    errors = [0.0]
    for ours, right in zip(actual, expected, strict=True):
        if ours.shape != right.shape:
            return 1.0
        least_norm = 1e-2 * right.size**0.5
        if right.size > 0:
            wide = right.astype(np.float64)  # A norm of f16 may overflow, and hide any error.
            errors.append(norm(ours - wide) / max(norm(wide), least_norm))
    return float(np.max(errors))


def float_source(path: Path) -> Path | None:
    """Returns the f32 file from which a quantized or f16 file was made."""
    for suffix in NARROW_SUFFIXES:
        if path.stem.endswith(suffix):
            return path.with_stem(path.stem.removesuffix(suffix))
    return None


def layers_of(model: openvino.Model, kind: str) -> list[openvino.Node]:
    return [node for node in model.get_ordered_ops() if node.get_type_name() == kind]


def compare_errors(ours: Outputs, theirs: Outputs, right: Outputs) -> str:
    error, peer_error = relative_error(ours, right), relative_error(theirs, right)
    is_right = error <= 1.25 * peer_error < 1  # Past 1, any outputs would be as near as the peer's.
    return f"{'' if is_right else 'WRONG: '}{error:.2g} / {peer_error:.2g}"


def check_quantized_ir(model: openvino.Model, feed: Feed) -> str:
    """Such a file has no f32 source, so it serves as its own, with activations left unrounded.

    A rounding also changes which boxes a detector keeps, and their order. So a detector is checked
    on the offsets and the confidences of all its boxes, from which it would have chosen.
    """
    detectors = layers_of(model, "DetectionOutput")
    if detectors:
        scores = [node.input_value(index) for node in detectors for index in (0, 1)]
        model = openvino.Model(scores, model.get_parameters())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.xml")
        openvino.save_model(model, path, compress_to_fp16=False)
        runners = [load_tenon(path), load_openvino(path)]
    for layer in layers_of(model, "FakeQuantize"):
        if layer.get_attributes()["levels"] == ACTIVATION_LEVELS:
            layer.set_attribute("levels", FINE_LEVELS)
    runners.append(load_openvino(model))
    return compare_errors(*(runner(feed) for runner in runners))


def save_with_outputs(path: Path, outputs: list[str], pins: Feed, saved: Path) -> Path:
    """Saves a copy with more outputs, in which constants take the place of the pinned tensors."""
    model = onnx.load(path)
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in outputs)
    for name, array in pins.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, f"{name}/pinned"))
    for node in model.graph.node:
        node.input[:] = [f"{name}/pinned" if name in pins else name for name in node.input]
    onnx.save(model, saved)
    return saved


def as_heard(outputs: Outputs) -> Outputs:
    """Turns the first output, a sound, into its spectra. Quantizing shifts its phases at random."""
    frames = np.lib.stride_tricks.sliding_window_view(outputs[0].ravel(), FRAME)[:: FRAME // 2]
    return [np.abs(np.fft.rfft(frames * np.hanning(FRAME))), *outputs[1:]]


def check_chaotic(path: Path, chaos: Chaos, feed: Feed) -> str:
    source = float_source(path) or path
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "model.onnx")
        revealing = save_with_outputs(source, chaos.watched + chaos.pinned, {}, copy)
        outputs = load_onnx_runtime(revealing)(feed)
        right = outputs[: -len(chaos.pinned)]
        pins = dict(zip(chaos.pinned, outputs[len(right) :], strict=True))
        pinned = save_with_outputs(path, chaos.watched, pins, copy)
        ours, theirs = load_tenon(pinned)(feed), load_onnx_runtime(pinned)(feed)
    error = relative_error(ours, theirs)
    if error <= TOLERANCES["f32"]:
        return f"{error:.0e}"
    return compare_errors(*map(as_heard, (ours, theirs, right)))


def check(path: Path, runner: Runner, peer: Runner, feed: Feed) -> str:
    """Holds Tenon's outputs against the peer's, and describes the error.

    A rounding that falls the other way changes all later layers of a quantized model, so no two
    runtimes agree on one. Tenon must then be about as near to the f32 model as the peer is.
    """
    if chaos := CHAOTIC.get(path.stem.partition("_")[0]):
        return check_chaotic(path, chaos, feed)
    ours, theirs = runner(feed), peer(feed)
    error = relative_error(ours, theirs)
    if error <= TOLERANCES["f32"]:
        return f"{error:.0e}"
    source = float_source(path)
    if source is not None:
        return compare_errors(ours, theirs, load_onnx_runtime(source)(feed))
    if path.suffix == ".xml":
        model = openvino.Core().read_model(path)
        if layers_of(model, "FakeQuantize"):
            return check_quantized_ir(model, feed)
    return f"WRONG: {error:.0e}"
