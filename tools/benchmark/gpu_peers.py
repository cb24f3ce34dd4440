"""Exports the GPU benchmark's cases, and times PyTorch on them.

Each case has a process of its own, since torch.compile takes a minute or so. They prepare side by
side, and are then timed one at a time.
"""

import copy
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import torch
import transformers
from gpu_subjects import SUBJECTS, Tensors
from torch import nn
from torch._inductor import config as inductor
from torch.fx.experimental.optimization import fuse
from transformers.integrations.sdpa_attention import sdpa_attention_forward

RUNS = 100
SECONDS = 0.15

# This keeps cuDNN's search for the fastest convolution from taking the other processes' memory.
# U-Net in f32 at batch 32 needs over 12 GiB.
SHARE_OF_MEMORY = 0.25

Figures = dict[str, float]


@dataclass(frozen=True)
class Case:
    name: str
    batch: int
    precision: str
    root: Path

    @property
    def key(self) -> str:
        return f"{self.name}_{self.batch}_{self.precision}"

    @property
    def model(self) -> Path:
        return self.root / f"{self.name}.onnx"

    @property
    def folder(self) -> Path:
        return self.root / self.key

    def error_of(self, output: np.ndarray) -> float:
        expected = np.load(self.folder / "expected.npy")
        return float(np.linalg.norm(output - expected) / np.linalg.norm(expected))


def save_data(case: Case, model: nn.Module, inputs: Tensors) -> None:
    """Saves the inputs, and the output in f64."""
    case.folder.mkdir(parents=True, exist_ok=True)
    for index, tensor in enumerate(inputs):
        np.save(case.folder / f"input_{index}.npy", tensor.numpy())
    wide = copy.deepcopy(model).cuda().double()
    outputs = [
        wide(*(x.cuda().double() if x.is_floating_point() else x.cuda() for x in rows)).cpu()
        for rows in zip(*(tensor.split(2) for tensor in inputs), strict=True)
    ]
    np.save(case.folder / "expected.npy", torch.cat(outputs).numpy())


def optimize(model: nn.Module) -> nn.Module:
    """Folds batch norm wherever the tracer can follow, and gives decoders flash attention."""
    if isinstance(model, transformers.GenerationMixin):
        # Under a name that has no mask function, attention is told only that it is causal.
        transformers.AttentionInterface.register("causal", sdpa_attention_forward)
        model.config._attn_implementation = "causal"
    if any(isinstance(module, nn.BatchNorm2d) for module in model.children()):
        try:
            folded: nn.Module = fuse(model)
        except (torch.fx.proxy.TraceError, TypeError, NotImplementedError):
            pass
        else:
            return folded
    for name, child in model.named_children():
        setattr(model, name, optimize(child))
    return model


def median_milliseconds(run: Callable[[], None]) -> float:
    times: list[float] = []
    while len(times) < RUNS and (len(times) < RUNS // 10 or sum(times) < SECONDS):
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[len(times) // 10 :])


class Runner:
    """Runs a model from pinned host input to host output, by itself or as a CUDA graph."""

    def __init__(self, forward: Callable[..., torch.Tensor], inputs: Tensors) -> None:
        self.forward = forward
        self.pinned = [tensor.pin_memory() for tensor in inputs]
        self.uploaded = [tensor.cuda() for tensor in inputs]
        self.output = torch.empty(forward(*self.uploaded).shape, pin_memory=True)
        self.run()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.run()

    def run(self) -> None:
        for target, source in zip(self.uploaded, self.pinned, strict=True):
            target.copy_(source, non_blocking=True)
        self.output.copy_(self.forward(*self.uploaded), non_blocking=True)


def make_runners(model: nn.Module, inputs: Tensors, precision: str) -> tuple[Runner, Runner | None]:
    """Returns the eager model and, in f16, the compiled one."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    inductor.freezing = True
    inductor.compile_threads = 1
    kind = torch.float16 if precision == "f16" else torch.float32
    layout = torch.contiguous_format if precision == "f32" else torch.channels_last
    model = optimize(model).to("cuda", kind, memory_format=layout)

    def forward(*operands: torch.Tensor) -> torch.Tensor:
        cast = [x.to(kind) if x.is_floating_point() else x for x in operands]
        laid_out = [x.contiguous(memory_format=layout) if x.dim() == 4 else x for x in cast]
        result: torch.Tensor = model(*laid_out).float().contiguous()
        return result

    eager = Runner(forward, inputs)
    if precision != "f16":
        return eager, None
    return eager, Runner(torch.compile(forward, dynamic=False), inputs)


@torch.no_grad()
def serve(case: Case, exports: bool, times: bool, parent: Connection) -> None:
    """Prepares a case, says so, and sends PyTorch's figures when its turn comes."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    subject = SUBJECTS[case.name]
    model = subject.build()
    inputs = subject.draw(case.batch)
    if exports:
        rows = tuple(tensor[:1] for tensor in inputs)
        torch.onnx.export(model, rows, case.model, opset_version=17, dynamo=False)
    torch.cuda.set_per_process_memory_fraction(SHARE_OF_MEMORY)
    save_data(case, model, inputs)
    if not times:
        parent.send(None)
        return
    eager, compiled = make_runners(model, inputs, case.precision)
    torch.cuda.empty_cache()
    parent.send(None)
    parent.recv()
    figures = {
        "eager": min(median_milliseconds(eager.run), median_milliseconds(eager.graph.replay)),
        "error": case.error_of(eager.output.numpy()),
    }
    if compiled:
        figures["compiled"] = median_milliseconds(compiled.graph.replay)
        figures["compiled_error"] = case.error_of(compiled.output.numpy())
    parent.send(figures)
    parent.recv()  # Leaving now would disturb the next case's timing.


def start(case: Case, exports: bool, times: bool) -> tuple[multiprocessing.Process, Connection]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=serve, args=(case, exports, times, theirs))
    process.start()
    theirs.close()
    return process, ours


def is_prepared(child: Connection, deadline: float) -> bool:
    try:
        return child.poll(max(deadline - time.monotonic(), 0)) and child.recv() is None
    except EOFError:
        return False


def measure(cases: list[Case], known: set[str], patience: float) -> Iterator[tuple[str, Figures]]:
    """Prepares all cases, and yields PyTorch's figures for those whose keys are not `known`.

    A case that fails, or is not prepared after `patience` seconds, yields nothing.
    """
    deadline = time.monotonic() + patience
    exporters = {case.name: case for case in reversed(cases) if not case.model.exists()}
    workers = {
        case: start(case, case in exporters.values(), case.key not in known) for case in cases
    }
    try:
        prepared = [case for case in cases if is_prepared(workers[case][1], deadline)]
        for case in set(cases) - set(prepared):
            workers[case][0].kill()
        for case in prepared:
            if case.key not in known:
                with suppress(EOFError, ConnectionError):  # The case's process has died.
                    workers[case][1].send(None)
                    yield case.key, workers[case][1].recv()
    finally:
        for process, _ in workers.values():
            process.kill()
        for process, _ in workers.values():
            process.join()
