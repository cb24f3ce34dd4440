"""How `tenon serve` gathers requests into batches, and refuses what is past its limits."""

import gzip
import json
import subprocess
import time
import unittest

import numpy as np
from server_fixture import (
    COUNTER,
    FULL_BATCHES,
    IS_SANITIZED,
    LIVE,
    LOOKUP,
    READY,
    ROW,
    Client,
    ServerTest,
    adder,
    count_to,
    in_json,
    inference,
    message,
    model,
    wait_until,
)


class BatchTest(ServerTest):
    def ask_together(self, name, arrays):
        """The first request of each shape runs alone, to be timed. The others form batches."""
        for array in {array.shape: array for array in arrays}.values():
            self.server.ask(inference("m", {name: np.zeros_like(array)})).outputs()
        clients = [self.send(inference("m", {name: array})) for array in arrays]
        return [client.receive() for client in clients]

    def test_requests_are_gathered_by_shape(self):
        self.serve(adder(1), *FULL_BATCHES, 4)
        arrays = [np.full((1, 3 + index % 2), index, np.float32) for index in range(8)]
        for array, answer in zip(arrays, self.ask_together("x", arrays), strict=True):
            self.assertEqual(answer.outputs()["y"].tolist(), (array + 1).tolist())
        self.assertEqual(self.server.metric("tenon_batched_requests_total"), 8)
        self.assertEqual(self.server.metric("tenon_inferences_total"), 2 + 2)

    def test_requests_of_several_rows_on_a_later_axis(self):
        graph = "(float[2, N] x) => (float[2, N] y) <int64 axis = {0}> { y = CumSum(x, axis) }"
        self.serve(model(graph), "-layout", "x[CN],y[CN]", *FULL_BATCHES, 5)
        self.server.ask(inference("m", {"x": np.zeros((2, 1), np.float32)}))
        arrays = [np.arange(2 * rows, dtype=np.float32).reshape(2, rows) + rows for rows in (2, 3)]
        clients = [self.send(inference("m", {"x": array})) for array in arrays]
        for array, client in zip(arrays, clients, strict=True):
            self.assertEqual(client.receive().outputs()["y"].tolist(), array.cumsum(0).tolist())
        self.assertEqual(self.server.metric("tenon_batched_requests_total"), 2)

    def test_only_independent_rows_share_an_inference(self):
        centre = "{ mean = ReduceMean(x)  y = Sub(x, mean) }"
        divide = "{ n = Shape<end = 1>(x)  rows = Cast<to = 1>(n)  y = Div(x, rows) }"
        arrays = [ROW + index for index in range(4)]
        for rows, nodes, wanted, batched in [
            ("N", centre, [ROW - 2] * 4, 0),
            ("N", divide, arrays, 0),
            (1, centre, [ROW - 2] * 4, 4),
        ]:
            with self.subTest(rows=rows, nodes=nodes):
                self.serve(model(f"(float[{rows}, 3] x) => (y) {nodes}"), *FULL_BATCHES, 4)
                outputs = [answer.outputs()["y"] for answer in self.ask_together("x", arrays)]
                np.testing.assert_allclose(outputs, wanted, atol=1e-6)
                self.assertEqual(self.server.metric("tenon_batched_requests_total"), batched)
                self.assertEqual('"unbatched"' in self.server.log(), batched == 0)
        self.assert_refused(inference("m", {"x": np.vstack(arrays)}), 400, "takes [1,3]")

    def test_an_output_that_is_left_out_does_not_prevent_batches(self):
        graph = "(float[N, 3] x) => (mean, y) { mean = ReduceMean(x)  y = Neg(x) }"
        self.serve(model(graph), "-output", "m=y", *FULL_BATCHES, 2)
        for answer in self.ask_together("x", [ROW] * 2):
            self.assertEqual(list(answer.outputs()), ["y"])
        self.assertEqual(self.server.metric("tenon_batched_requests_total"), 2)

    def test_a_failure_stays_with_its_request(self):
        self.serve(LOOKUP, *FULL_BATCHES, 4)
        answers = self.ask_together("place", [np.array([[place]]) for place in (1, 99, 3, 4)])
        self.assertEqual([answer.status for answer in answers], [200, 400, 200, 200])
        self.assertIn("'place' [1,1]", answers.pop(1).json()["error"])
        self.assertEqual([answer.outputs()["y"].item() for answer in answers], [1, 3, 4])
        self.assertEqual(self.server.metric("tenon_inferences_total"), 1 + 1 + 4)

    def test_a_batch_keeps_to_its_times(self):
        self.serve(adder(1), "-batch_wait", 20)
        self.assertEqual([self.amount(), self.amount()], [1, 1])
        self.assertGreaterEqual(self.server.metric("tenon_queue_seconds_total"), 0.02)
        self.serve(adder(1), "-batch_wait", 60_000, "-batch_budget", 0)
        self.ask_together("x", [ROW] * 4)
        self.assertEqual(self.server.metric("tenon_inferences_total"), 1 + 4)


class LimitTest(ServerTest):
    def test_bodies_and_json(self):
        self.serve(adder(1), "-max_body", "1M")
        path = "/v2/models/m/infer"
        large = bytes(20 << 20)
        endless = b"%x\r\n%s\r\n" % (len(large), large)
        for request, cause in [
            (message(path, b"", {"Content-Length": 1 << 40}), "limit of 1048576"),
            (message(path, large), "limit of 1048576"),
            (
                message(path, endless, {"Content-Length": None, "Transfer-Encoding": "chunked"}),
                "1048",
            ),
            (message(path, gzip.compress(large), {"Content-Encoding": "gzip"}), "expands"),
            (in_json(b"[" * 100_000), "limit of 32"),
            (in_json({"id": "x" * 200_000}), "limit of 131072"),
        ]:
            self.assert_refused(request, 413, cause)
        self.assertEqual(self.amount(), 1)

    def test_all_bodies_together(self):
        self.serve(adder(1), "-max_buffered", "1M")
        request = message("/v2/models/m/infer", bytes(600_000))
        with Client(self.server.port) as stalled:
            stalled.send(request[:-1])
            wait_until(lambda: self.server.metric("tenon_buffered_bytes") >= 599_999)
            self.assert_refused(request, 503, "limit of 1048576")
        self.assert_refused(in_json({"inputs": [{}] * 10_000}), 503, "limit of 1048576")
        self.await_metric("tenon_buffered_bytes", 0)
        self.assertEqual(self.amount(), 1)

    def test_a_huge_output_is_refused_before_it_is_made(self):
        gather = """{ y = Loop(n, "") <body = step (int64 trip, bool on) => (bool more, float[N] z)
            { more = Identity(on)  z = Identity(x) }> }"""
        for nodes, inputs in [
            ("{ y = Tile(x, n) }", {"x": ROW[0], "n": np.array([1 << 26])}),
            (gather, {"x": np.zeros(10_000, np.float32), "n": np.array([10_000])}),
        ]:
            self.serve(model(f"(float[N] x, int64[1] n) => (y) {nodes}"), "-max_buffered", "1M")
            self.assert_refused(inference("m", inputs), 503, "request_limit is 1048576")
            answer = self.server.ask(inference("m", {"x": ROW[0], "n": np.array([2])}))
            self.assertEqual(answer.outputs()["y"].ravel().tolist(), [1, 2, 3] * 2)

    @unittest.skipIf(IS_SANITIZED, "a sanitizer keeps freed memory")
    def test_large_tensors_are_given_back(self):
        self.serve(model("(float[N, 3] x) => (y) { y = Identity(x) }"))
        self.server.ask(inference("m", {"x": ROW})).outputs()
        before = self.resident_bytes()
        self.server.ask(inference("m", {"x": np.ones((3 << 20, 3), np.float32)})).outputs()
        wait_until(lambda: self.resident_bytes() < before + (30 << 20))
        self.assertEqual(self.server.ask(inference("m", {"x": ROW})).outputs()["y"][0, 2], 3)

    def test_the_queue_and_clients_that_leave(self):
        self.serve(COUNTER, "-p", "streams=1", "-max_queue", 2)
        running = self.occupy()
        leaving, staying = self.send(count_to(1 << 50)), self.send(count_to(5))
        self.await_metric("tenon_queued_requests", 2)
        self.assert_refused(count_to(1), 429, "limit of 2")
        leaving.close()
        self.await_metric("tenon_queued_requests", 1)
        running.close()
        self.assertEqual(staying.receive().outputs()["y"].item(), 10)
        self.await_metric("tenon_requests_total", 2, 'code="499"')
        self.assertEqual(self.server.metric("tenon_inferences_total"), 2)

    def test_connections(self):
        self.serve(adder(1), "-max_connections", 2)
        held = [self.send(), self.send()]
        self.assertEqual([client.send(READY).receive().status for client in held], [200, 200])
        self.assert_refused(READY, 503, "limit of 2 connections")
        self.assertEqual(self.server.ask(LIVE).status, 200)
        self.assertGreater(self.server.metric("tenon_connections"), 2)
        for client in held:
            client.close()
        wait_until(lambda: self.server.ask(READY).status == 200)

    def test_a_trickle_does_not_hold_a_connection(self):
        self.serve(adder(1), "-timeout", 1)
        client = self.send(b"GET /v2 HTTP/1.1\r\nSlow: ")
        with self.assertRaises(ConnectionError):
            for _ in range(1000):
                client.send(b"x")
                time.sleep(0.05)

    def test_an_unread_log_stops_nothing(self):
        path = self.write("m.onnx", adder(1))
        command = ["tenon", "serve", "-m", path, "-d", "REF", "-port", "0", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                url = json.loads(process.stdout.readline())["url"]
                with Client(int(url.rpartition(":")[2])) as client:
                    for _ in range(500):
                        self.assertEqual(client.send(message("/" + "x" * 99)).receive().status, 404)
                    metrics = client.send(message("/metrics")).receive().body.decode()
            finally:
                process.terminate()
        self.assertRegex(metrics, "\ntenon_dropped_log_lines_total [1-9]")


if __name__ == "__main__":
    unittest.main()
