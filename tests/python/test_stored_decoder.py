"""A decoder that release 0.2.0 exported opens with all that was set on its network."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import tenon

# export_decoder wrote this file. Never regenerate it.
STORED = Path(__file__).parents[1] / "unit/cache/version_1_decoder.tenon"

DECODER = """
<ir_version: 8, opset_import: ["": 17]>
decoder (int64[1, n] input_ids, float[1, p, 2] "past_key_values.0.key", float[1] gain)
    => (float[1, n, 2] logits, float[1, t, 2] "present.0.key", float[1, n, 2] embedded)
<float[3, 2] table = {1, 2, 10, 20, 100, 200}, float[1] gain = {2}>
{
    embedded = Gather (table, input_ids)
    "present.0.key" = Concat <axis = 1> ("past_key_values.0.key", embedded)
    largest = ReduceMax <axes = [1]> ("present.0.key")
    sum = Add (embedded, largest)
    logits = Mul (sum, gain)
}
"""


def export_decoder(core, path):
    model = onnx.parser.parse_model(DECODER)
    network = core.read_network_from_memory(model.SerializeToString())
    network.make_decoder()
    network.add_inputs("gain")
    network.select_outputs("logits")
    network.set_state_capacity(4)
    core.load_network(network, "REF").export(path)


class StoredDecoderTest(unittest.TestCase):
    def setUp(self):
        self.core = tenon.Core()

    def check(self, path):
        request = self.core.import_network(path, "CPU").create_request()
        (logits,) = request.infer({"input_ids": np.array([[2, 0]])})
        self.assertEqual(logits.tolist(), [[[202, 404]]])
        (logits,) = request.infer({"input_ids": np.array([[0, 1]]), "gain": np.float32([3])})
        self.assertEqual(logits.tolist(), [[[330, 660]]])
        with self.assertRaisesRegex(tenon.Error, "capacity"):
            request.infer({"input_ids": np.array([[0]])})

    def test_the_stored_file(self):
        self.check(STORED)

    def test_a_new_file(self):
        with tempfile.TemporaryDirectory() as folder:
            export_decoder(self.core, Path(folder) / "decoder.tenon")
            self.check(Path(folder) / "decoder.tenon")


if __name__ == "__main__":
    unittest.main()
