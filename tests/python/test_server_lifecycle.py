"""How `tenon serve` starts, reloads its models and ends."""

import os
import shutil
import signal
import socket
import subprocess
import unittest
from unittest import mock

import numpy as np
import onnx
import yaml
from server_fixture import (
    COUNTER,
    HOST,
    READY,
    ROOT,
    ServerTest,
    adder,
    count_to,
    message,
    model,
    tenon_server,
    wait_until,
)


class ReloadTest(ServerTest):
    def test_the_old_model_serves_until_a_whole_new_one_loads(self):
        self.serve(adder(1))
        self.assertEqual(self.amount(), 1)
        unknown = model("(float[N, L] x) => (y) { y = Levitate(x) }")
        wrong = model("(float[N, L] x) => (y) <float[2] two = {1, 2}> { y = Add(x, two) }")
        broken = [(adder(2)[:200_000], "m.onnx"), (unknown, "Levitate"), (wrong, "latest request")]
        for length, (content, cause) in enumerate(broken, 4):
            self.write("m.onnx", content)
            wait_until(lambda cause=cause: cause in self.server.log().partition("load_failed")[2])
            self.assertEqual(self.amount(length=length), 1)
        (self.folder / "m.onnx").unlink()
        self.await_log("No such file")
        self.assertEqual(self.amount(length=9), 1)
        self.write("m.onnx", adder(2))
        wait_until(lambda: self.amount() == 2)
        self.assertEqual(self.server.metric("tenon_loads_total"), 2)

    def test_a_queued_request_ends_on_the_model_that_took_it(self):
        self.serve(COUNTER, "-p", "streams=1")
        running = self.occupy()
        queued = self.send(count_to(5))
        self.await_metric("tenon_queued_requests", 1)
        self.write("m.onnx", adder(2))
        self.await_metric("tenon_loads_total", 2)
        self.assertEqual(self.amount(), 2)
        running.close()
        self.assertEqual(queued.receive().outputs()["y"].item(), 10)

    def test_weights_in_a_file_of_their_own(self):
        path = self.folder / "m/1/model.onnx/model.onnx"
        (path.parent / "data").mkdir(parents=True)
        external = onnx.load_from_string(adder(1))
        onnx.save(external, path, save_as_external_data=True, location="data/weights")
        self.start("-repository", self.folder)
        weights = self.write(path.parent / "data/weights", b"")
        self.await_log("load_failed")
        self.assertEqual(self.amount(), 1)
        self.write(weights, np.full(100_000, 2, np.float32).tobytes())
        wait_until(lambda: self.amount() == 2)

    def test_versions_come_and_go(self):
        for version in (9, 10):
            self.write(f"m/{version}/model.onnx", adder(version))
        self.write("m/config.pbtxt", b"")
        self.write("m/notes/model.onnx", b"")
        self.write("late/1/model.onnx", b"junk")
        self.start("-repository", self.folder)
        self.assertIn("config.pbtxt, only version_policy", self.server.log())
        self.assertEqual([self.amount(), self.amount("m/versions/9")], [10, 9])
        self.assertEqual(self.versions(), ["9", "10"])
        self.assert_refused(READY, 400, "has not loaded")
        self.write("late/1/model.onnx", adder(5))
        wait_until(lambda: self.server.ask(READY).status == 200)
        self.assertEqual(self.amount("late"), 5)

        shutil.rmtree(self.folder / "m/10")
        wait_until(lambda: self.amount() == 9)
        self.write("m/11/model.onnx", adder(11)[:100])
        shutil.rmtree(self.folder / "m/9")
        shutil.rmtree(self.folder / "late")
        wait_until(lambda: self.server.ask(message("/v2/models/late/ready")).status == 404)
        self.assertEqual(self.amount(), 9)
        self.write("m/11/model.onnx", adder(11))
        wait_until(lambda: self.versions() == ["11"])
        self.assertEqual(self.amount(), 11)

    def test_the_configuration_chooses_versions_and_files(self):
        for version in (1, 2, 10):
            self.write(f"m/{version}/net.onnx", adder(version))
        self.write("m/11", b"a stray file")
        self.write("flat/model.onnx", adder(0))
        start = """name: "m"  max_batch_size: 8  # version_policy { specific { versions: 1 } }
            input [ { name: "x\\"}" dims: [ -1 ] } ]  default_model_filename: "net.onnx"
            parameters { key: "version_policy" value: { string_value: "latest" } }\n"""
        self.write("m/config.pbtxt", start.encode())
        self.start("-repository", self.folder)
        self.assertIn("flat has no version to serve", self.server.log())
        self.assertEqual(self.versions(), ["1", "2", "10"])
        for policy, versions in [
            (": { latest: { num_versions: 2}}", ["2", "10"]),
            (" { specific { versions: [1,2] } } instance_group [{count: 10}]", ["1", "2"]),
            ("{latest{}}", ["10"]),
            (" <specific <versions: 1 versions: 10>>", ["1", "10"]),
            (": { all: {} }", ["1", "2", "10"]),
        ]:
            self.write("next", f"{start}version_policy{policy}".encode())
            (self.folder / "next").rename(self.folder / "m/config.pbtxt")
            wait_until(lambda versions=versions: self.versions() == versions)
            self.assertEqual(self.amount(), int(versions[-1]))

    def test_links_as_kubernetes_swaps_them(self):
        version = self.folder / "m/1"
        for amount in (1, 2):
            path = self.write(f"m/1/..{amount}/model.onnx", b"")
            content = onnx.load_from_string(adder(amount))
            onnx.save(content, path, save_as_external_data=True, location="weights")
            (version / f"..to_{amount}").symlink_to(path.parent.name)
        for name in ("model.onnx", "weights"):
            (version / name).symlink_to(f"..data/{name}")
        (version / "..to_1").rename(version / "..data")
        self.start("-repository", self.folder)
        self.assertEqual(self.amount(), 1)
        (version / "..to_2").rename(version / "..data")
        wait_until(lambda: self.amount() == 2)

    def test_a_model_is_copied_without_a_temporary_folder(self):
        with mock.patch.dict(os.environ, TMPDIR=str(self.folder / "missing")):
            self.serve(adder(1))
        self.write("m.onnx", b"junk")
        self.await_log("load_failed")
        self.assertEqual(self.amount(), 1)


class LifeTest(ServerTest):
    def test_sigterm_finishes_what_is_in_flight(self):
        self.serve(COUNTER, "-p", "streams=1")
        running = self.occupy()
        queued, idle = self.send(count_to(5)), self.send()
        self.await_metric("tenon_queued_requests", 1)
        uploading = self.send(count_to(4)[:-3])
        self.server.process.terminate()
        self.await_log("stopping")
        uploading.send(count_to(4)[-3:])
        with self.assertRaises(ConnectionRefusedError):
            self.send()
        self.assertEqual(idle.reader.read(), b"")
        running.close()
        for client, total in [(queued, 10), (uploading, 6)]:
            answer = client.receive()
            self.assertEqual(answer.outputs()["y"].item(), total)
            self.assertEqual(answer.headers["connection"], "close")
        self.assertEqual(self.server.process.wait(60), 0)

    def test_ctrl_c_cancels_what_holds_up_the_end(self):
        self.serve(COUNTER)
        self.occupy()
        self.server.process.send_signal(signal.SIGINT)
        self.await_log("stopping")
        self.server.process.send_signal(signal.SIGINT)
        self.assertEqual(self.server.process.wait(60), 0)

    def test_sigterm_stops_the_first_loads(self):
        """A pipe in the place of its configuration holds the server until the signal has come."""
        self.write("m/1/model.onnx", adder(1))
        os.mkfifo(self.folder / "m/config.pbtxt")
        command = ["tenon", "serve", "-repository", self.folder, "-d", "REF", "-port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            with (self.folder / "m/config.pbtxt").open("w"):
                process.terminate()
            self.assertEqual(process.communicate(timeout=60), (b"", b""))
        self.assertEqual(process.returncode, 0)

    def test_the_arguments_of_the_kserve_runtime(self):
        runtime = yaml.safe_load((ROOT / "conf/kserve/serving-runtime.yaml").read_text())
        [container] = runtime["spec"]["containers"]
        self.write("m/1/model.onnx", adder(1))
        flags = [self.folder if word == "/mnt/models" else word for word in container["args"]]
        self.server = self.enterContext(tenon_server("-d", "REF", *flags))
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            answer = self.server.ask(message(container[probe]["httpGet"]["path"]))
            self.assertEqual(answer.status, 200)
        self.assertEqual(self.amount(), 1)

    def test_a_start_that_cannot_serve_says_why(self):
        graph = "(float[1] x, float[1] s) => (float[1] y, float[1] t) { y = Add(x, s)  t = Neg(y) }"
        path = self.write("m.onnx", model(graph))
        junk = self.write("junk/m/1/model.onnx", b"junk")
        taken = self.enterContext(socket.create_server((HOST, 0)))
        for flags, status, cause in [
            (["-m", path, "-port", 0, "-tie", "t=s"], 1, "has the state 's'"),
            (["-m", f"m={junk}", "-port", 0], 1, "cannot serve 'm'"),
            (["-repository", self.folder / "junk", "-port", 0], 1, "no model of the repository"),
            (["-m", path, "-port", taken.getsockname()[1]], 1, "already in use"),
            (["-m", path, "-port", 0, "-output", "m=z"], 1, "-output"),
            (["-m", path, "-output", "n=y"], 2, "no -m has that name"),
            ([], 2, "needs -m"),
            (["-m", path, "-m", path], 2, "another model has the name 'm'"),
            (["-m", path, "-port", 65536], 2, "-port"),
            (["-m", path, "-max_body", "1X"], 2, "K, M or G"),
        ]:
            with self.subTest(flags=flags):
                command = ["tenon", "serve", "-d", "REF", *map(str, flags)]
                result = subprocess.run(command, capture_output=True, text=True, timeout=60)
                self.assertEqual(result.returncode, status)
                self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main()
