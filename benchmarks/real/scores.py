"""Scores a model's outputs on a part, by the metric that the job is given."""

# mypy: disable-error-code="import-not-found, import-untyped"
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from catalog import (
    AGREEING_NATS,
    CHARACTERS,
    ENTITY_F1,
    IGNORED,
    KEEP,
    PERPLEXITY,
    ROOT,
    TAGS,
    TOP_1,
    WORDS,
    Array,
    Arrays,
    Files,
    Metric,
    Record,
)

ERROR_RATES = (WORDS, CHARACTERS)


def infer(files: Files, model: Path, samples: Arrays) -> Array:
    """A model's outputs on the CPU."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "0"))
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return np.concatenate([session.run(None, inputs)[0] for inputs in files.batches(samples, 2)])


def references(files: Files, samples: Arrays) -> Array:
    """The FP32 model's outputs."""
    stored = samples.get(files.workload.output)
    return infer(files, files.model, samples) if stored is None else stored


def parameters(files: Files) -> dict[str, str]:
    metric = files.workload.metric
    given = {"label": metric.label} if metric.label else {}
    if metric == ENTITY_F1:
        given["names"] = " ".join(TAGS)
    if metric in ERROR_RATES:
        given |= {"tokens": str(files.tokens), "better": "lower"}
    return given


def program(metric: Metric) -> list[str]:
    return [sys.executable, "-B", str(ROOT / f"examples/metrics/{metric.name}.py")]


def flags(files: Files, fp32_score: float) -> list[str]:
    """The metric and its limit, for routetuner."""
    metric = files.workload.metric
    # 99% of an accuracy is not 99% of its error rate.
    limit = {"maxDrop": (1 - KEEP) * fp32_score} if metric in ERROR_RATES else {"keep": KEEP}
    chosen = f"--metric={metric.name}:" + ",".join(f"{k}={v}" for k, v in (parameters(files) | limit).items())
    if metric in (TOP_1, PERPLEXITY):
        return [chosen]
    return [chosen, f"--metricCommand={metric.name}={shlex.join(program(metric))}"]


def as_published(metric: Metric, figure: float) -> float:
    """The score for what routetuner's metric gives."""
    return 1 - figure if metric in ERROR_RATES else figure


def score(files: Files, samples: Arrays, outputs: Array) -> float | None:
    """None if the outputs hold NaN or infinity."""
    metric = files.workload.metric
    if not np.isfinite(outputs).all():
        return None
    if metric.label is None:
        return math.exp(-outputs.mean(dtype=np.float64))
    labels = samples[metric.label]
    if metric == TOP_1:
        if (labels == IGNORED).all():
            raise RuntimeError("the FP32 model is confident of none of these pictures")
        return float((outputs.argmax(-1) == labels)[labels != IGNORED].mean())
    return as_published(metric, ask_program(files, outputs, metric.label, labels))


def ask_program(files: Files, outputs: Array, label: str, labels: Array) -> float:
    """Gives the metric's program the whole part as one sample."""
    command = program(files.workload.metric)
    environment = os.environ | {"ROUTETUNER_PARAMETERS": json.dumps(parameters(files))}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        arrays: Arrays = {"outputs/output": outputs, f"labels/{label}": labels, "weights": np.ones((1, 1), np.int32)}
        for file, array in arrays.items():
            (folder / file).parent.mkdir(exist_ok=True)
            np.save(folder / file, array)
        result = folder / "result.json"
        subprocess.run([*command, folder], env=environment, check=True)
        (folder / "records.json").write_text(f"[{result.read_text()}]")
        subprocess.run([*command, "--reduce", folder], env=environment, check=True)
        return float(json.loads(result.read_text())[0])


def keeps(metric: Metric, score: float | None, fp32_score: float) -> bool:
    if score is None:
        return False
    return score <= fp32_score / KEEP if metric == PERPLEXITY else score >= fp32_score * KEEP


def agreement(metric: Metric, samples: Arrays, outputs: Array, fp32: Array) -> float:
    """The share of pictures, words, tokens or frames with the FP32 model's answer, however sure that is."""
    if metric == PERPLEXITY:
        return float((np.abs(outputs - fp32) <= AGREEING_NATS).mean())
    same = (outputs.argmax(-1) == fp32.argmax(-1)) & np.isfinite(outputs).all(-1)
    return float((same[samples["tags"] != IGNORED] if metric == ENTITY_F1 else same).mean())


def judge(files: Files, samples: Arrays, outputs: Array, fp32: Array, fp32_score: float) -> Record:
    if outputs.shape != fp32.shape:
        raise RuntimeError(f"the outputs have the shape {outputs.shape}, and the FP32 model's {fp32.shape}")
    metric, reached = files.workload.metric, score(files, samples, outputs)
    return {
        "score": reached,
        "meetsLimit": keeps(metric, reached, fp32_score),
        "agreement": agreement(metric, samples, outputs, fp32),
    }


def baseline(files: Files, samples: Arrays) -> tuple[Array, float]:
    """The FP32 model's outputs and score."""
    fp32 = references(files, samples)
    reached = score(files, samples, fp32)
    if reached is None:
        raise RuntimeError("the FP32 model gives NaN or infinity")
    return fp32, reached
