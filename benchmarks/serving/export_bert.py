"""Writes a Hugging Face BERT for token classification as FP32 ONNX with an open batch and length.

python export_bert.py dslim/bert-base-NER bert.onnx
"""

# mypy: disable-error-code="import-not-found, import-untyped", allow-subclassing-any
import sys
from typing import Any

import onnxruntime
import torch
import transformers
from traffic import INPUTS


class Logits(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        # TensorRT 10.6 does not parse the default attention, sdpa, once it is in fp16.
        self.bert = transformers.BertForTokenClassification.from_pretrained(name, attn_implementation="eager")

    def forward(self, ids: Any, mask: Any) -> Any:
        return self.bert(input_ids=ids, attention_mask=mask).logits


def example(batch: int, length: int) -> tuple[Any, Any]:
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, -2:] = 0
    return torch.randint(1000, 20000, (batch, length)), mask


def main(name: str, file: str) -> None:
    model = Logits(name).eval()
    with torch.no_grad():
        torch.onnx.export(
            model,
            example(2, 8),
            file,
            input_names=list(INPUTS),
            output_names=["logits"],
            dynamic_axes={port: {0: "batch", 1: "length"} for port in (*INPUTS, "logits")},
            opset_version=17,
            dynamo=False,
        )
        # A trace can fix a size without saying so.
        other = example(3, 11)
        feed = {port: tensor.numpy() for port, tensor in zip(INPUTS, other, strict=True)}
        (logits,) = onnxruntime.InferenceSession(file).run(None, feed)
        torch.testing.assert_close(torch.from_numpy(logits), model(*other), atol=1e-3, rtol=1e-3)


if __name__ == "__main__":
    main(*sys.argv[1:])
