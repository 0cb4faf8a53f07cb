"""The benchmark's ten FP32 workloads, at fixed shapes.

Each writes a model and four sets of inputs: two that a search sees, and two that it never does.
MiniLM and PP-OCR have their published weights and get real text. The others have seeded random
weights and inputs, which decide nothing about speed but make their losses less telling.
"""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

SETS = 4
SENTENCES = [
    "The ferry left before the fog had lifted from the harbour.",
    "Quarterly revenue fell by four percent, mostly in Europe.",
    "Which vaccines does a puppy need in its first year?",
    "Sort the list in place and return the number of swaps.",
    "She tuned the cello slowly, one string against the next.",
    "Glaciers carve valleys with a wide floor and steep sides.",
    "Please reset my password; the old one no longer works.",
    "The committee will meet again on the first Monday in May.",
    "A cold front brings showers to the north this evening.",
    "Fold the egg whites in gently so that the air stays in.",
    "He missed the penalty, and the match went to extra time.",
]


def sentence(number: int) -> str:
    return SENTENCES[number % len(SENTENCES)]


class Block(nn.Module):
    """A pre-norm transformer layer, which attends to a cache too if it is given one."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x: torch.Tensor, cache: torch.Tensor | None = None) -> torch.Tensor:
        normed = self.norm1(x)
        q, k, v = (
            layer(normed).reshape(x.shape[0], x.shape[1], self.heads, -1).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        if cache is not None:
            k, v = torch.cat([cache[0], k], 2), torch.cat([cache[1], v], 2)
        weights = (q @ k.transpose(2, 3) * (x.shape[2] / self.heads) ** -0.5).softmax(-1)
        x = x + self.out((weights @ v).transpose(1, 2).flatten(2))
        return x + self.mlp(self.norm2(x))


class DecoderStep(nn.Module):
    """One new token for each of 8 sequences, against 128 cached ones."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(512, 8) for _ in range(4))
        self.head = nn.Sequential(nn.LayerNorm(512), nn.Linear(512, 8192))

    def forward(self, x: torch.Tensor, cache: torch.Tensor) -> torch.Tensor:
        for layer, block in enumerate(self.blocks):
            x = block(x, cache[layer])
        return self.head(x)


class SpeechEncoder(nn.Module):
    """Whisper-tiny's encoder in shape: two convolutions over a mel spectrogram, then four layers."""

    def __init__(self) -> None:
        super().__init__()
        self.front = nn.Sequential(
            nn.Conv1d(80, 384, 3, padding=1), nn.GELU(), nn.Conv1d(384, 384, 3, 2, 1), nn.GELU()
        )
        self.blocks = nn.Sequential(*(Block(384, 6) for _ in range(4)), nn.LayerNorm(384))

    def forward(self, mel: torch.Tensor) -> torch.Tensor:
        return self.blocks(self.front(mel).transpose(1, 2))


class UNet(nn.Module):
    """Three levels with group normalisation and SiLU, as diffusion models have."""

    def __init__(self) -> None:
        super().__init__()

        def level(given: int, made: int) -> nn.Module:
            return nn.Sequential(
                nn.Conv2d(given, made, 3, padding=1), nn.GroupNorm(8, made), nn.SiLU(),
                nn.Conv2d(made, made, 3, padding=1), nn.GroupNorm(8, made), nn.SiLU(),
            )

        self.down = nn.ModuleList([level(4, 64), level(64, 128)])
        self.middle = level(128, 256)
        self.up = nn.ModuleList([level(256 + 128, 128), level(128 + 64, 64)])
        self.out = nn.Conv2d(64, 4, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for level in self.down:
            skips.append(level(x))
            x = F.avg_pool2d(skips[-1], 2)
        x = self.middle(x)
        for level in self.up:
            x = level(torch.cat([F.interpolate(x, scale_factor=2.0), skips.pop()], 1))
        return self.out(x)


def from_timm(name: str) -> nn.Module:
    """An untrained network that is like a trained one: no branch is scaled to nothing."""
    import timm

    model = timm.create_model(name, pretrained=False)
    with torch.no_grad():
        for key, weights in model.named_parameters():
            if weights.ndim == 1 and key.endswith(("weight", "gamma")):
                weights.uniform_(0.2, 1)
        for module in model.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 1.0
        model.train()(torch.randn(4, 3, 224, 224))
    return model


IMAGES = {"x": (8, 3, 224, 224)}
RANDOM: dict[str, tuple[Callable[[], nn.Module], Mapping[str, tuple[int, ...]]]] = {
    "decoder": (DecoderStep, {"x": (8, 1, 512), "cache": (4, 2, 8, 8, 128, 64)}),
    "vit": (lambda: from_timm("vit_small_patch16_224"), IMAGES),
    "swin": (lambda: from_timm("swin_tiny_patch4_window7_224"), IMAGES),
    "resnet": (lambda: from_timm("resnet18"), IMAGES),
    "convnext": (lambda: from_timm("convnext_atto"), IMAGES),
    "mobilenet": (lambda: from_timm("mobilenetv2_100"), IMAGES),
    "unet": (UNet, {"x": (8, 4, 64, 64)}),
    "speech": (SpeechEncoder, {"mel": (2, 80, 3000)}),
}


def minilm_inputs(package: Path, number: int) -> dict[str, np.ndarray]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(package / "share/demo/all-minilm-l6-v2-tokenizer.json"))
    tokenizer.enable_padding(length=128)
    tokenizer.enable_truncation(128)
    texts = [" ".join(sentence(row + i * (number + 1)) for i in range(3 + row)) for row in range(8)]
    batch = tokenizer.encode_batch(texts)
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {name: np.array([getattr(row, field) for row in batch], np.int64) for name, field in fields.items()}


def ocr_inputs(number: int) -> dict[str, np.ndarray]:
    from PIL import Image, ImageDraw, ImageFont

    lines = []
    for row in range(8):
        picture = Image.new("RGB", (320, 48), (255 - 9 * row,) * 3)
        text = sentence(row + 3 * number)[5 * number :][:22]
        ImageDraw.Draw(picture).text((4, 8), text, "black", ImageFont.load_default(26))
        lines.append(np.asarray(picture, np.float32).transpose(2, 0, 1) / 127.5 - 1)
    return {"x": np.stack(lines)}


def write(name: str, folder: Path, package: Path, ocr_model: Path | None) -> None:
    """Writes model.onnx and inputs0.npz to inputs3.npz."""
    folder.mkdir(parents=True, exist_ok=True)
    model = folder / "model.onnx"
    if name == "minilm":
        shutil.copy(package / "share/demo/all-minilm-l6-v2.onnx", model)
        sets = [minilm_inputs(package, number) for number in range(SETS)]
    elif name == "ocr":
        if ocr_model is None:
            raise SystemExit("The ocr workload needs --ocrModel: PP-OCRv4's recognition model.")
        shutil.copy(ocr_model, model)
        sets = [ocr_inputs(number) for number in range(SETS)]
    else:
        torch.manual_seed(0)
        make, shapes = RANDOM[name]
        sets = [{key: torch.randn(shape).numpy() for key, shape in shapes.items()} for _ in range(SETS)]
        example = tuple(torch.from_numpy(value) for value in sets[0].values())
        torch.onnx.export(
            make().eval(), example, str(model), input_names=list(shapes), output_names=["y"],
            opset_version=17, dynamo=False,
        )
    for number, inputs in enumerate(sets):
        np.savez(folder / f"inputs{number}.npz", **inputs)  # type: ignore[arg-type]
