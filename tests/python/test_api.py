"""The parts of the Python package that test_package.py leaves out, which need the package onnx."""

import asyncio
import gc
import logging
import re
import subprocess
import sys
import tempfile
import threading
import unittest
from concurrent.futures import Future
from pathlib import Path

import ml_dtypes
import numpy as np
import tenon
from small_models import BRANCHES, COUNTER, DIGITS, FOR_EVER, parse, pictures
from tenon import Status, _operations

ROOT = Path(__file__).parents[2]
CORE = tenon.Core()
X = np.array([[1, 0], [0, 1]], np.float32)


def load(model, device="CPU", **options):
    return CORE.load_network(CORE.read_network_from_memory(model), device, **options)


class TestCase(unittest.TestCase):
    def assert_fails(self, status, words, function, *arguments, **options):
        with self.assertRaisesRegex(tenon.Error, words) as caught:
            function(*arguments, **options)
        self.assertEqual(caught.exception.status, status)

    def folder(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()))


class InspectionTest(TestCase):
    def test_a_network_describes_itself(self):
        network = CORE.read_network_from_memory(BRANCHES)
        self.assertEqual(network.metadata, {"labels": "cat dog"})
        self.assertEqual(CORE.load_network(network, "REF").metadata, network.metadata)
        self.assertEqual(network.inputs[0].dimension_names, ("batch", None))
        self.assertEqual(network.operators, {"Cast": 1, "Gather": 1, "Mul": 1})
        strange = CORE.read_network_from_memory(parse("g (float x) => (float y) { y = Odd(x) }"))
        self.assertEqual(strange.unknown_operators, {"Odd": 1})
        self.assertIn("does not know", CORE.query_network(strange, "CPU")["Odd_0"])
        self.assertEqual([Path(path) for path in CORE.read_network(DIGITS).files], [DIGITS])

    def test_outputs_are_chosen_and_found_by_name(self):
        network = CORE.read_network_from_memory(BRANCHES)
        clone = network.clone()
        clone.select_outputs("scaled")
        clone.add_inputs("gain")
        request = CORE.load_network(clone, "CPU").create_request()
        self.assertEqual(request.infer({"x": [[5, 6]], "gain": [2]})["scaled"].tolist(), [[10, 12]])
        outputs = request.infer({"x": [[5, 6]]})
        self.assertEqual((len(outputs), outputs[0].tolist()), (1, [[15, 18]]))
        self.assertRaisesRegex(KeyError, "none is 'picked'", outputs.__getitem__, "picked")
        whole = CORE.load_network(network, "CPU")
        self.assert_fails(Status.BAD_ARGUMENT, "index", whole.infer, [[5, 6]])

    def test_a_queue_gives_an_input_its_default_again(self):
        network = CORE.read_network_from_memory(BRANCHES)
        network.select_outputs("scaled")
        network.add_inputs("gain")
        with CORE.load_network(network, "CPU").create_queue(1) as queue:
            self.assertEqual(queue.submit([[5, 6]], [2]).result()[0].tolist(), [[10, 12]])
            self.assertEqual(queue.submit({"x": [[5, 6]]}).result()[0].tolist(), [[15, 18]])
            self.assert_fails(Status.BAD_ARGUMENT, "'x' needs an array", queue.submit, None, [2])

    def test_an_input_that_has_lost_its_default_must_be_given(self):
        network = CORE.read_network_from_memory(BRANCHES)
        network.select_outputs("scaled")
        network.add_inputs("gain")
        network.preprocess("gain", dtype=np.uint8)
        executable = CORE.load_network(network, "CPU")
        self.assert_fails(Status.BAD_ARGUMENT, "gain", executable.infer, {"x": [[5, 6]]})
        self.assertEqual(executable.infer([[5, 6]], [2])[0].tolist(), [[10, 12]])

    def test_a_models_bytes_are_kept_only_while_they_are_needed(self):
        model = bytes(bytearray(BRANCHES))
        alone = sys.getrefcount(model)
        executable = load(model)
        self.assertEqual(sys.getrefcount(model), alone + 1)
        self.assertEqual(executable.infer([[1, 0], [0, 1]])["scaled"].tolist(), [[3, 0], [0, 3]])
        del executable
        self.assertEqual(sys.getrefcount(model), alone)

    def test_rows_are_checked(self):
        network = CORE.read_network_from_memory(BRANCHES)
        self.assert_fails(
            Status.UNSUPPORTED, "", CORE.load_network(network).check_rows, {"x": (4, 2)}
        )
        network.select_outputs("scaled")
        CORE.load_network(network).check_rows({"x": (4, 2)})

    def test_a_plan_equals_a_load(self):
        network = CORE.read_network(DIGITS)
        network.set_batch(64)
        plan = CORE.plan_network(network, "CPU", threads=1)
        held = CORE.load_network(network, "CPU", threads=1).properties
        self.assertEqual((plan.fits, plan.batch, plan.state_bytes), (True, 64, 0))
        self.assertEqual(plan.peak_device_bytes, int(held["held_bytes"]))
        self.assertEqual(plan.program_bytes, int(held["program_bytes"]))
        self.assertEqual(plan.steps[1].sources, (0,))
        largest = plan.tensors[0]
        self.assertEqual(largest.bytes, np.prod(largest.shape) * largest.dtype.itemsize)
        self.assertIn("memory_limit", CORE.plan_network(network, "CPU", memory_limit=99).refusal)

    def test_timings_name_the_steps(self):
        request = CORE.load_network(
            CORE.read_network(DIGITS), "REF", profiling=True
        ).create_request()
        request.infer(pictures(0))
        self.assertIn("conv", [step.operation for step in request.timings])
        self.assertGreater(sum(step.nanoseconds for step in request.timings), 0)

    def test_the_log_reaches_a_callback_until_that_is_removed(self):
        core, messages = tenon.Core(), []
        network = core.read_network(DIGITS)
        core.set_log_callback(lambda *message: messages.append(message))
        core.load_network(network, "CPU", cache_dir=DIGITS)
        core.set_log_callback(None)
        core.load_network(network, "CPU", cache_dir=DIGITS)
        [(level, text)] = messages
        self.assertEqual(level, logging.WARNING)
        self.assertIn("not cached", text)

    def test_a_device_is_registered(self):
        core = tenon.Core()
        [plugin] = [path for path in core.files if path.endswith("libtenon_cpu.so")]
        core.register_device("MINE", plugin, threads=3)
        self.assertEqual(
            core.load_network(core.read_network(DIGITS), "mine").properties["threads"], "3"
        )

    def test_tensors_are_files(self):
        path = self.folder() / "x.npy"
        tenon.write_tensor(path, X.T[:1])
        self.assertEqual(np.load(path).tolist(), [[1, 0]])
        stored = tenon.read_tensor(DIGITS.with_name("test_data_set_0") / "input_0.pb")
        self.assertEqual(stored.shape[1:], (1, 8, 8))


class BackgroundTest(TestCase):
    def test_a_callback_submits_the_next_inference(self):
        request, totals, done = load(COUNTER).create_request(), [], Future()

        def go_on(future):
            totals.append(float(future.result()["total"]))
            if len(totals) < 50:
                request.submit(len(totals) + 1).add_done_callback(go_on)
            else:
                done.set_result(None)

        request.submit(1).add_done_callback(go_on)
        done.result(30)
        self.assertEqual(totals, list(range(1, 51)))
        self.assertEqual(request.infer(7)[0], 7)

    def test_a_future_outlives_its_request_and_carries_a_failure(self):
        good, bad = load(BRANCHES).submit(X), load(BRANCHES).submit(X * 9)
        gc.collect()
        self.assertEqual(good.result(30)["scaled"].tolist(), (3 * X).tolist())
        self.assert_fails(Status.BAD_ARGUMENT, "index", bad.result, 30)

    def test_cancelling_a_task_frees_its_request(self):
        async def main(request):
            task = asyncio.create_task(request.infer_async(FOR_EVER))
            await asyncio.sleep(0.02)
            self.assert_fails(Status.BUSY, "not ended", request.submit, 1)
            task.cancel()
            await asyncio.wait([task])
            return task.cancelled(), await request.infer_async(3)

        self.assertEqual(asyncio.run(main(load(COUNTER).create_request())), (True, [3]))

    def test_a_queue_gives_each_its_own_answer(self):
        executable = load(COUNTER, streams=2)
        with executable.create_queue() as queue:
            futures = [queue.submit({"trips": trips}) for trips in range(40)]
        self.assertEqual(queue.request_count, 3)
        self.assertEqual([future.result(0)[0] for future in futures], list(range(40)))

        async def main():
            return await asyncio.gather(*map(queue.infer_async, range(40)))

        self.assertEqual([total for (total,) in asyncio.run(main())], list(range(40)))

    def test_a_full_queue_times_out_and_is_cancelled(self):
        queue = load(COUNTER).create_queue(1)
        future = queue.submit(FOR_EVER)
        self.assert_fails(Status.TIMED_OUT, "full", queue.submit, 1, timeout=0.01)
        threading.Timer(0.01, queue.cancel).start()
        self.assert_fails(Status.CANCELLED, "cancelled", queue.wait_all, 30)
        self.assertEqual(future.exception(0).status, Status.CANCELLED)

    def test_the_interpreter_exits_with_inferences_under_way(self):
        script = (
            "import tenon, small_models as m; core = tenon.Core();"
            "counter = core.load_network(core.read_network_from_memory(m.COUNTER), 'CPU');"
            "report = lambda future: print(future.exception().status.name);"
            "counter.submit(m.FOR_EVER).add_done_callback(report)"
        )
        command = [sys.executable, "-c", script]
        output = subprocess.check_output(command, cwd=Path(__file__).parent, timeout=60)
        self.assertEqual(output, b"CANCELLED\n")


class OnlyDLPack:
    """Stands for another library's tensor, which NumPy can read in no other way."""

    def __init__(self, source):
        self.__dlpack__ = source.__dlpack__
        self.__dlpack_device__ = source.__dlpack_device__


class DLPackTest(TestCase):
    def test_bf16_goes_in_and_out_without_a_copy(self):
        executable = load(parse("g (bfloat16[2] x) => (bfloat16[2] y) { y = Neg(x) }"))
        given = np.array([1.5, -2], ml_dtypes.bfloat16)
        (output,) = executable.infer(OnlyDLPack(tenon.to_dlpack(given)))
        self.assertEqual(output.tolist(), [-1.5, 2])
        again = tenon.from_dlpack(tenon.to_dlpack(output))
        self.assertEqual((again.dtype, again.ctypes.data), (given.dtype, output.ctypes.data))
        # NumPy must see a type that it lacks, and not integers.
        self.assertRaises((BufferError, RuntimeError), np.from_dlpack, tenon.to_dlpack(output))

    def test_shared_memory_stays_where_it_is(self):
        tensor = load(BRANCHES).create_tensor(np.float32, [2])
        view = np.from_dlpack(tensor)
        tensor.write([4, 5])
        self.assert_fails(Status.BAD_ARGUMENT, "needs 12 bytes", tensor.write, [1, 2, 3])
        del tensor
        gc.collect()
        self.assertEqual(view.tolist(), [4, 5])

    def test_a_tensor_on_a_device_is_shared_there_or_copied(self):
        executable = load(BRANCHES, "OPENCL")
        owner = executable.create_tensor(np.float32, [2, 2])
        self.assertEqual(owner.__dlpack_device__(), (4, 0))
        view = executable.wrap_dlpack(OnlyDLPack(owner))
        owner.write(X)
        self.assertEqual(np.from_dlpack(owner, device="cpu").tolist(), X.tolist())
        self.assertRaises(BufferError, owner.__dlpack__, copy=True)
        self.assertRaises(BufferError, tenon.from_dlpack, owner)
        self.assertRaises(BufferError, executable.wrap_dlpack, X)
        del owner
        self.assertEqual(view.read().tolist(), X.tolist())


class CalibratorTest(TestCase):
    def test_a_model_is_quantized(self):
        network, folder = CORE.read_network(DIGITS), self.folder()
        first, second = (CORE.create_calibrator(network, "CPU") for _ in range(2))
        first.collect(map(pictures, range(20)))
        first.save_statistics(folder / "statistics")
        second.load_statistics(folder / "statistics")
        second.collect([{"pixels": pictures(20)}, (pictures(21),)])
        self.assertEqual(second.batch_count, 22)

        kept = second.write_model(folder / "int8.onnx")[0].node
        layers = second.write_model(folder / "int8.onnx", method="minmax", keep_float=[kept])
        self.assertEqual([layer.is_quantized for layer in layers[:2]], [False, True])
        quantized = CORE.read_network(folder / "int8.onnx")
        self.assertIn("QuantizeLinear", quantized.operators)
        ours, exact = (
            CORE.load_network(each).infer(pictures(0))[0] for each in (quantized, network)
        )
        self.assertLess(np.linalg.norm(ours - exact), 0.05 * np.linalg.norm(exact))

    def test_a_failure_keeps_the_earlier_batches(self):
        def batches():
            yield pictures(0)
            raise OSError("the disk has gone")

        calibrator = CORE.create_calibrator(CORE.read_network(DIGITS), "CPU")
        self.assertRaisesRegex(OSError, "the disk", calibrator.collect, batches())
        calibrator.cancel()
        self.assert_fails(Status.CANCELLED, "cancelled", calibrator.collect, [pictures(1)])
        self.assertEqual(calibrator.batch_count, 1)


class BuilderTest(TestCase):
    def test_a_network_is_built(self):
        builder = CORE.create_builder("built")
        x = builder.add_input("x", np.float32, [1, 1, None, 4])
        window = {"strides": [1, 2], "dilations": [1, 1], "pads_after": [0, 1]}
        weights = builder.add_constant(np.array([[[[1, 10, 100]]]], np.float32))
        y = builder.add_node("conv", x, weights, None, groups=1, **window)
        y = builder.add_node("unary", y, function="clip", alpha=0, beta=300)
        builder.add_output("y", y)
        builder.add_output("sum", builder.add_node("reduce", y, function="sum", axes=[2, 3]))
        builder.add_output("last", builder.add_node("top_k", x, axis=3, count=1) + 1)
        flipped = builder.add_node("copy", x, shape=[4], offset=3, strides=[-1])
        builder.add_output("flipped", builder.add_node("cast", flipped, type=np.int8))
        self.assert_fails(
            Status.BAD_ARGUMENT, "none is 'axis'", builder.add_node, "cast", x, axis=1
        )

        outputs = CORE.load_network(builder.finish(), "CPU").infer([[[[1, 2, 3, 4]]]])
        flat = [output.ravel().tolist() for output in outputs]
        self.assertEqual(flat, [[300, 43], [343], [3], [4, 3, 2, 1]])

    def test_the_names_are_those_of_the_header(self):
        header = (ROOT / "include/tenon/operation.h").read_text()
        for prefix in ("OPERATOR", "UNARY", "BINARY", "REDUCE", "PAD", "POOL", "CELL"):
            found = re.findall(rf"^ +TENON_{prefix}_(\w+) = (\d+)", header, re.M)
            names = getattr(_operations, prefix.replace("OPERATOR", "OPERATORS")).upper().split()
            self.assertEqual(found, [(name, str(number)) for number, name in enumerate(names, 1)])


if __name__ == "__main__":
    unittest.main()
