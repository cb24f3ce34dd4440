"""`tenon serve`, from the PATH, as tritonclient and as careless clients see it."""

import gzip
import json
import os
import unittest

import ml_dtypes
import numpy as np
import onnx
import tritonclient.http as triton
from prometheus_client.parser import text_string_to_metric_families
from server_fixture import (
    HOST,
    JSON_LENGTH,
    LOOKUP,
    ROOT,
    ROW,
    ServerTest,
    adder,
    entry,
    in_json,
    inference,
    message,
    model,
    tenon_server,
)
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


class TritonClientTest(ServerTest):
    def connect(self, **options):
        client = triton.InferenceServerClient(f"{HOST}:{self.server.port}", **options)
        self.addCleanup(client.close)
        return client

    def tensor(self, name, array, binary=True):
        given = triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype))
        return given.set_data_from_numpy(array, binary)

    def test_health_and_metadata(self):
        self.serve(LOOKUP)
        client = self.connect()
        self.assertTrue(client.is_server_live() and client.is_server_ready())
        self.assertTrue(client.is_model_ready("m") and client.is_model_ready("m", "1"))
        self.assertFalse(client.is_model_ready("other") or client.is_model_ready("m", "2"))
        self.assertIn("binary_tensor_data", client.get_server_metadata()["extensions"])
        described = client.get_model_metadata("m")
        self.assertEqual(described["versions"], ["1"])
        self.assertEqual(
            described["inputs"], [{"name": "place", "datatype": "INT64", "shape": [-1, 1]}]
        )
        self.assertEqual(client.get_model_config("m")["output"][0]["data_type"], "TYPE_FP32")
        self.assertEqual(client.get_model_repository_index()[0]["name"], "m")
        with self.assertRaisesRegex(InferenceServerException, "no model 'other'"):
            client.get_model_metadata("other")

    def test_every_type_in_json_and_in_binary(self):
        arrays = {"bool": np.array([True, False])}
        for name in [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]:
            arrays[name] = np.array([np.iinfo(name).min, 1, np.iinfo(name).max], name)
        for name, dtype in {"float16": "f2", "float": "f4", "double": "f8"}.items():
            extremes = np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal
            arrays[name] = np.array([1 / 3, -0.0, np.nan, -np.inf, *extremes], dtype)
        inputs = ", ".join(f"{name}[N] x_{name}" for name in arrays)
        nodes = " ".join(f"y_{name} = Identity(x_{name})" for name in arrays)
        self.serve(model(f"({inputs}) => ({inputs.replace('x_', 'y_')}) {{ {nodes} }}"))
        client = self.connect()
        for forms in ([False], [True], [False, True], [True, True, False]):
            with self.subTest(binary=forms):
                names = list(zip(reversed(arrays), forms * len(arrays), strict=False))
                result = client.infer(
                    "m",
                    [self.tensor(f"x_{name}", arrays[name], binary) for name, binary in names],
                    outputs=[triton.InferRequestedOutput(f"y_{n}", binary) for n, binary in names],
                )
                for name, array in arrays.items():
                    self.assertEqual(result.as_numpy(f"y_{name}").tobytes(), array.tobytes(), name)

    def test_bf16(self):
        self.serve(model("(bfloat16[N] x) => (bfloat16[N] y) { y = Neg(x) }"))
        answer = self.server.ask(in_json({"inputs": [entry(datatype="BF16", shape=[3])]}))
        self.assertEqual(answer.json()["outputs"][0]["data"], [-1, -2, -3])
        given = triton.InferInput("x", [3], "BF16")
        given.set_data_from_numpy(ROW[0].astype(ml_dtypes.bfloat16))
        self.assertEqual(self.connect().infer("m", [given]).as_numpy("y").tolist(), [-1, -2, -3])

    def test_a_choice_of_outputs_and_an_id(self):
        self.serve(model("(float[N, 3] x) => (float[N, 3] a, b) { a = Neg(x)  b = Add(x, x) }"))
        client = self.connect()
        inputs = [self.tensor("x", ROW)]
        result = client.infer("m", inputs, "1", [triton.InferRequestedOutput("b")], 'é"\n')
        self.assertEqual(result.get_response()["id"], 'é"\n')
        self.assertIsNone(result.as_numpy("a"))
        self.assertEqual(result.as_numpy("b").tolist(), [[2, 4, 6]])
        self.assertEqual(client.infer("m", inputs).as_numpy("a").tolist(), [[-1, -2, -3]])
        empty = client.infer("m", [self.tensor("x", ROW[:0])])
        self.assertEqual(empty.as_numpy("a").shape, (0, 3))
        with self.assertRaisesRegex(InferenceServerException, "output 'a'.*classification"):
            client.infer("m", inputs, outputs=[triton.InferRequestedOutput("a", class_count=2)])
        with self.assertRaisesRegex(InferenceServerException, "sequence_id"):
            client.infer("m", inputs, sequence_id=7, sequence_start=True)

    def test_compression(self):
        self.serve(adder(1))
        client = self.connect()
        x = np.random.default_rng(0).random((2, 30_000), np.float32)
        for coding, binary in [("gzip", True), ("deflate", True), ("gzip", False)]:
            result = client.infer(
                "m",
                [self.tensor("x", x, binary)],
                outputs=[triton.InferRequestedOutput("y", binary)],
                request_compression_algorithm=coding,
                response_compression_algorithm=coding,
            )
            np.testing.assert_array_equal(result.as_numpy("y"), x + 1)
        body = json.dumps({"inputs": [entry()]}).encode()
        for accepted, coding in [("gzip", "gzip"), ("gzip, deflate, br", None)]:
            answer = self.server.ask(
                message("/v2/models/m/infer", body, {"Accept-Encoding": accepted})
            )
            self.assertEqual(answer.headers.get("content-encoding"), coding)

    def test_a_real_model_on_the_cpu_with_many_requests_at_once(self):
        digits = ROOT / "samples/digits"
        x, wanted = (
            onnx.numpy_helper.to_array(onnx.load_tensor(digits / f"test_data_set_0/{name}_0.pb"))
            for name in ("input", "output")
        )
        device = os.environ.get("TENON_TEST_DEVICE", "CPU")
        self.server = self.enterContext(tenon_server("-m", digits / "model.onnx", "-d", device))
        client = self.connect(concurrency=16)
        output = client.get_model_metadata("model")["outputs"][0]["name"]
        calls = [client.async_infer("model", [self.tensor("pixels", x)]) for _ in range(100)]
        for call in calls:
            np.testing.assert_allclose(call.get_result().as_numpy(output), wanted, 1e-4, 1e-5)


class BadRequestTest(ServerTest):
    def test_a_bad_tensor_is_named(self):
        self.serve(model("(float[N, 3] x) => (float[N, 3] y) { y = Neg(x) }"))
        size = {"binary_data_size": 12}
        for changes, cause in [
            ({"datatype": "FP64"}, "takes FP32"),
            ({"shape": [1, 2], "data": [1, 2]}, "takes [?,3]"),
            ({"shape": [3]}, "takes [?,3]"),
            ({"shape": [-1, 3]}, "negative"),
            ({"shape": [1.5, 3]}, "in its shape"),
            ({"shape": [1] * 13}, "more than 12"),
            ({"shape": [1 << 62, 3]}, "too large"),
            ({"shape": [1 << 40, 3]}, "and has 3"),
            ({"shape": None}, '"shape" is missing'),
            ({"data": [1, 2, 3, 4]}, "more than 3"),
            ({"shape": [2, 3], "data": [[1, 2], [3, 4], [5, 6]]}, "2 elements does not suit"),
            ({"shape": [2, 3], "data": [[1, 2, 3, 4], [5, 6]]}, "4 elements does not suit"),
            ({"data": [1, "2", 3]}, 'element 1 is "2"'),
            ({"data": [1, None, 3]}, "element 1 is null"),
            ({"data": [1, 2, 1e39]}, "no FP32"),
            ({"data": 7}, 'needs an array "data"'),
            ({"parameters": size}, "has both"),
            ({"data": None, "parameters": size}, "ends after 0 of its 12"),
            ({"data": None, "parameters": {"binary_data_size": 8}}, "must be 12"),
            ({"parameters": {"shared_memory_region": "/tmp/x"}}, "not supported"),
        ]:
            with self.subTest(changes=changes):
                answer = self.server.ask(in_json({"inputs": [entry(**changes)]}))
                self.assertEqual(answer.status, 400)
                self.assertRegex(answer.json()["error"], "^input 'x': ")
                self.assertIn(cause, answer.json()["error"])
        good = json.dumps({"inputs": [entry()]}).encode()
        for request, cause in [
            ({"inputs": []}, "input 'x' is missing"),
            ({"inputs": [entry(), entry()]}, "input 'x': it is given twice"),
            ({"inputs": [entry(name="z")]}, "no input 'z'; it has 'x'"),
            ({"inputs": [entry()], "outputs": [{"name": "z"}]}, "no output 'z'; it has 'y'"),
            ({"inputs": [entry()], "outputs": [{"name": "y"}] * 2}, "output 'y'"),
            ({"instances": [1]}, 'no array "inputs"'),
            ([], "not a JSON object"),
            (b"", "not a JSON object"),
            (good[:-5], "ends before"),
            (good.replace(b"2, 3]", b"2 3]"), "input 'x': the array is malformed"),
            (good.replace(b"2, 3]", b"2, 3,]"), "input 'x': the array is malformed"),
        ]:
            with self.subTest(request=request):
                self.assert_refused(in_json(request), 400, cause)
        path = "/v2/models/m/infer"
        self.assert_refused(message(path, good, {JSON_LENGTH: -1}), 400, "Inference-Header")
        self.assert_refused(message(path, good + b"x", {JSON_LENGTH: len(good)}), 400, "no input")
        self.assert_refused(message(path, good, {"Content-Encoding": "br"}), 415, "gzip")
        cut = gzip.compress(good)[:-9]
        self.assert_refused(message(path, cut, {"Content-Encoding": "gzip"}), 400, "damaged")
        self.assert_refused(message(path), 405, "POST")
        nested = self.server.ask(in_json({"inputs": [entry(data=[[1, 2e0, 3]])], "id": None}))
        self.assertEqual(nested.json()["outputs"][0]["data"], [-1, -2, -3])

    def test_a_raw_body_takes_its_shape_from_the_model(self):
        request = message(
            "/v2/models/m/infer", np.arange(6, dtype="f4").tobytes(), {JSON_LENGTH: 0}
        )
        for declared, shape in [("2, 3", (2, 3)), ("N, 2", (3, 2)), ("N, L, 3", (1, 2, 3))]:
            self.serve(model(f"(float[{declared}] x) => (y) {{ y = Neg(x) }}"))
            y = self.server.ask(request).outputs()["y"]
            self.assertEqual(y.tolist(), (-np.arange(6)).reshape(shape).tolist())
        for inputs, cause in [
            ("float[N, 4] x", "input 'x': the body's 24 bytes do not make the shape [?,4]"),
            ("float[1, H, W] x", "input 'x': its shape is too open"),
            ("float[6] x, float[6] z", "one input"),
        ]:
            self.serve(model(f"({inputs}) => (y) {{ y = Neg(x) }}"))
            self.assert_refused(request, 400, cause)

    def test_an_integer_must_fit(self):
        self.serve(model("(uint8[N, 3] x) => (uint8[N, 3] y) { y = Identity(x) }"))
        for number in (256, -1, 1.5, 1 << 70):
            request = in_json({"inputs": [entry(datatype="UINT8", data=[1, 2, number])]})
            self.assert_refused(request, 400, f"input 'x': element 2 is {number}, which is no")

    def test_a_path_names_no_file(self):
        self.write("hidden/1/model.onnx", adder(2))
        self.write("models/m/1/model.onnx", adder(1))
        self.start("-repository", self.folder / "models")
        for name in ("../hidden", "..%2Fhidden", "m/versions/../../../hidden/1", self.folder):
            self.assertEqual(self.server.ask(inference(name, {"x": ROW})).status, 404)
        self.assertEqual(self.server.ask(message("/v2/repository/models/m/load", b"")).status, 404)

    def test_text_stays_text_in_the_log_and_the_metrics(self):
        text = 'a\n{"event":"forged"}\x1b[2J\x7f\u202e%s%n\\'
        self.start("-m", f"m={self.write('m', adder(1))}", "-m", f"{text}={self.folder}/m")
        self.server.ask(in_json({"id": text, "inputs": [entry(name=text)]}))
        self.server.ask(message("/%0A%1B%FF"))
        log = self.server.log()
        self.assertTrue(log.isascii() and log.replace("\n", "").isprintable())
        lines = [json.loads(line) for line in log.splitlines()]
        events = [line["event"] for line in lines]
        self.assertEqual(events, ["loaded", "loaded", "listening", "request", "request"])
        self.assertEqual(lines[3]["id"], text.replace("\x7f", "?"))
        self.amount()
        families = text_string_to_metric_families(
            self.server.ask(message("/metrics")).body.decode()
        )
        samples = [sample for family in families for sample in family.samples]
        self.assertIn(text, [sample.labels.get("model") for sample in samples])
        self.assertEqual(self.server.metric("tenon_requests_total", 'code="400"'), 1)
        self.assertEqual(self.server.metric("tenon_request_seconds_bucket", "+Inf"), 1)


if __name__ == "__main__":
    unittest.main()
