"""`tune` and `load` on TensorRT."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import routetuner
from onnx import helper

pytestmark = pytest.mark.gpu

LOGITS = "/head/logits:0"


@pytest.fixture(scope="module")
def tuned(command, model, samples, tmp_path_factory):
    """The classifier, with a second output whose size depends on the data."""
    both = onnx.ModelProto.FromString(model.SerializeToString())
    both.graph.node.append(helper.make_node("Relu", ["x"], ["positive"]))
    both.graph.node.append(helper.make_node("NonZero", ["positive"], ["places"]))
    both.graph.output.append(helper.make_tensor_value_info("places", onnx.TensorProto.INT64, [2, "found"]))
    validated = []

    def score(outputs, sample):
        validated.append((sample["x"], outputs))
        return (outputs[LOGITS].argmax(-1) == sample["label"]).mean()

    result = routetuner.tune(
        both,
        data_set=samples,
        metric=score,
        profile=[
            {"min_shapes": {"x": (1, 16)}, "opt_shapes": {"x": (4, 16)}, "max_shapes": {"x": (8, 16)}},
            {"min_shapes": {"x": (9, 16)}, "opt_shapes": {"x": (32, 16)}, "max_shapes": {"x": (512, 16)}},
        ],
        tune_build_routes="-builder:opt_level=[0|1]",
        max_workers=2,
        duration=0.05,
        save_engine=tmp_path_factory.mktemp("engine") / "model.plan",
    )
    print(result)
    return result, validated


@pytest.fixture(scope="module")
def engine(tuned):
    pytest.importorskip("tensorrt")
    return routetuner.load(tuned[0].engine)


def test_a_function_judges_the_winner(tuned):
    assert [each["score"] for each in tuned[0].document["accuracy"]["heldOut"]["scores"]] == [0.75]


def test_load_gives_the_outputs_that_were_validated(tuned, engine):
    x = tuned[1][-1][0]
    logits = engine({"x": x})[LOGITS]
    assert any(np.array_equal(logits, outputs[LOGITS]) for seen, outputs in tuned[1] if np.array_equal(seen, x))


def test_threads_share_both_profiles(engine, weights):
    batches = [np.random.default_rng(rows).normal(size=(rows, 16)) for rows in (1, 512, 8, 9, 4, 32, 1)]
    batches.append(-np.ones((2, 16)))
    with ThreadPoolExecutor(3) as threads:
        for x, outputs in zip(batches, threads.map(lambda x: engine({"x": x}), batches), strict=True):
            np.testing.assert_allclose(outputs[LOGITS], x @ weights, atol=0.05)
            np.testing.assert_array_equal(outputs["places"], np.nonzero(x > 0))


def test_refuses_a_shape_outside_every_profile(engine):
    with pytest.raises(routetuner.RequestError, match="No profile"):
        engine({"x": np.zeros((513, 16))})
