"""Writes the models that a user would make without routetuner: plain fp16, and ModelOpt's int8 and fp8."""

# mypy: disable-error-code="import-not-found, import-untyped"
import os
import tempfile
import time
from copy import deepcopy
from importlib.metadata import version
from pathlib import Path

import numpy as np
import scores
from catalog import CALIBRATION, PERPLEXITY, SEARCH, Array, Arrays, Files, Metric, Record, Workload, save

FP16 = "fp16"
MODELOPT = {"modelopt-int8": "int8", "modelopt-fp8": "fp8"}
NAMES = [FP16, *MODELOPT]
# ModelOpt's options are scored on so many samples of the search part, which one core runs in under a minute.
SAMPLES = {"resnet": 256, "vit": 64, "ner": 32, "gpt2": 8, "speech": 8, "ocr": 256}
METHOD = (
    "Options are tried in order until one meets the limit on evenly spaced samples of the search part. "
    "If none does, the best score wins, then the best agreement. Scores are those of an FP32 copy on the CPU."
)
# ModelOpt keeps all activations of a calibration batch, and takes a batch of 1 for a product not worth quantising.
CALIBRATION_BATCH = 2


def model(files: Files, name: str) -> Path:
    return files.rivals / f"{name}.onnx"


def record(files: Files, name: str) -> Path:
    return files.rivals / f"{name}.json"


def write(files: Files, names: list[str]) -> None:
    """Makes those that have no record yet."""
    files.prepared()
    files.rivals.mkdir(exist_ok=True)
    for name in names:
        if not record(files, name).exists():
            save(record(files, name), plain_fp16(files) if name == FP16 else best_of_modelopt(files, name))


def plain_fp16(files: Files) -> Record:
    import onnx
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    converted = OnnxModel(convert_float_to_float16(onnx.load(files.model), keep_io_types=True))
    # The converter appends its casts, and ONNX wants every node after its inputs.
    converted.topological_sort()
    onnx.save(converted.model, model(files, FP16))
    return {"onnxruntime": version("onnxruntime")}


def options_to_try(mode: str, workload: Workload) -> list[Record]:
    """What quantises most comes first."""
    # ModelOpt's default quantises a transformer's residual stream too, where BERT and ViT lose the most.
    products: Record = {"op_types_to_quantize": ["MatMul", "Gemm"]}
    # Without simplify, it takes weights in Constant nodes, as PP-OCR's are, for activations.
    scopes = [products, products | {"disable_mha_qdq": True}] if workload.transformer else [{"simplify": True}]
    options = [{"quantize_mode": mode, "calibration_method": "max"} | scope for scope in scopes]
    if mode == "fp8":
        # It derives fp8 scales from int8 ones, and says that this works only for max.
        options[0] |= {"mha_accumulation_dtype": "fp32"}
    else:
        options.append(options[-1] | {"calibration_method": "entropy"})
    if workload.metric == PERPLEXITY:
        # An attempt takes minutes, so only the most careful is made. ModelOpt's PyTorch recipes skip the head too.
        return [options[-1] | {"nodes_to_exclude": [".*lm_head.*"]}]
    return options


def best(metric: Metric, tried: list[Record]) -> Record | None:
    sign = -1 if metric == PERPLEXITY else 1
    scored = (each for each in tried if each.get("score") is not None)
    return max(scored, key=lambda each: (sign * each["score"], each.get("agreement", 0)), default=None)


def infer_in_fp32(files: Files, quantised: Path, samples: Arrays) -> Array:
    """Runs a copy with the same weights and scales: ONNX Runtime truncates fp16 to int8, where ONNX rounds."""
    import onnx
    import onnxruntime

    copy = onnx.load(quantised)
    attributes = [attribute for node in copy.graph.node for attribute in node.attribute]
    for tensor in (*copy.graph.initializer, *(attribute.t for attribute in attributes)):
        if tensor.data_type == onnx.TensorProto.FLOAT16:
            values = onnx.numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == onnx.TensorProto.FLOAT16:
            attribute.i = onnx.TensorProto.FLOAT
    del copy.graph.value_info[:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "0"))
    # Rounds the weights once, and keeps out ONNX Runtime's integer kernels, whose arithmetic differs.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    session = onnxruntime.InferenceSession(copy.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return np.concatenate([session.run(None, inputs)[0] for inputs in files.batches(samples, 2)])


def best_of_modelopt(files: Files, name: str) -> Record:
    from modelopt.onnx.quantization import quantize

    workload = files.workload
    calibration = files.load(CALIBRATION)
    inputs = {name: calibration[name] for name in workload.inputs}
    shapes = ",".join(
        f"{name}:" + "x".join(map(str, (CALIBRATION_BATCH, *array.shape[1:]))) for name, array in inputs.items()
    )
    samples = {
        name: array[:: max(1, len(array) // SAMPLES[workload.name])] for name, array in files.load(SEARCH).items()
    }
    fp32, fp32_score = scores.baseline(files, samples)
    tried: list[Record] = []
    for options in options_to_try(MODELOPT[name], workload):
        start = time.process_time()
        attempt: Record = {"options": options}
        with tempfile.TemporaryDirectory(dir=files.rivals) as folder:
            # ModelOpt writes files beside its input.
            source, result = Path(folder, "model.onnx"), Path(folder, "quantised.onnx")
            source.write_bytes(files.model.read_bytes())
            try:
                quantize(
                    str(source),
                    calibration_data=inputs,
                    calibration_shapes=shapes,
                    calibration_eps=["cpu"],
                    high_precision_dtype="fp16",
                    # TensorRT's parser takes the logarithm of a softmax, which underflows in fp16.
                    op_types_to_exclude_fp16=["LogSoftmax"],
                    output_path=str(result),
                    # ModelOpt appends to the lists that it is given.
                    **deepcopy(options),
                )
                outputs = infer_in_fp32(files, result, samples)
                attempt |= scores.judge(files, samples, outputs, fp32, fp32_score)
            except Exception as error:  # Neither ModelOpt nor ONNX Runtime has a type for its failures.
                attempt["failure"] = f"{type(error).__name__}: {error}"
            tried.append(attempt | {"cpuSeconds": round(time.process_time() - start)})
            if best(workload.metric, tried) is tried[-1]:
                result.replace(model(files, name))
        print(workload.name, name, tried[-1], flush=True)
        if attempt.get("meetsLimit"):
            break
    chosen = best(workload.metric, tried)
    outcome = {"options": chosen["options"]} if chosen else {"failure": "no options gave a model with a score"}
    return {
        "modelopt": version("nvidia-modelopt"),
        "method": METHOD,
        "samples": len(fp32),
        "fp32Score": fp32_score,
        "tried": tried,
    } | outcome
