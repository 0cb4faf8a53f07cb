"""Tests how ModelOpt's models are scored and chosen, without ModelOpt."""

import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import rivals
from catalog import TOP_1, WORKLOADS, Files

ROUNDING = """
<ir_version: 9, opset_import: ["": 19]>
rounding (float[N] pixels) => (float[N] logits) <int8 zero = {0}> {
    half = Cast <to = 10> (pixels)
    quantised = QuantizeLinear (half, scale, zero)
    rounded = DequantizeLinear (quantised, scale, zero)
    logits = Cast <to = 1> (rounded)
}
"""


class RivalsTest(unittest.TestCase):
    @unittest.skipUnless(find_spec("onnx") and find_spec("onnxruntime"), "needs onnx and onnxruntime")
    def test_fp16_is_rounded_to_the_nearest_int8(self):
        import onnx

        model = onnx.parser.parse_model(ROUNDING)
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(2, np.float16), "scale"))
        pixels = np.array([0.8, 1.2, 3.8, -1.8, 5, 999], np.float32)
        with tempfile.TemporaryDirectory() as folder:
            files = Files(WORKLOADS["vit"], Path(folder))
            onnx.save(model, files.model)
            outputs = rivals.infer_in_fp32(files, files.model, {"pixels": pixels})
        self.assertEqual(outputs.tolist(), [0, 2, 4, -2, 4, 254])

    def test_agreement_breaks_a_tie(self):
        tried = [{"score": 0.9, "agreement": 0.7}, {"score": 0.9, "agreement": 0.8}, {"score": 0.8, "agreement": 1}]
        self.assertIs(rivals.best(TOP_1, tried), tried[1])


if __name__ == "__main__":
    unittest.main()
