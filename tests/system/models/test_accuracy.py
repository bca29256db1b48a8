"""Real models, wholly on the plugin, against ONNX Runtime's CPU provider."""

import onnx
import pytest

from support import models
from support.accuracy import F16_BOUND, F32_BOUND, relative_error
from support.sessions import cpu_session, plugin_session

download = pytest.mark.download


def assert_matches(session, reference, inputs, bound=F32_BOUND):
    pairs = zip(session.run(None, inputs), reference.run(None, inputs), strict=True)
    for actual, expected in pairs:
        assert actual.dtype == expected.dtype
        assert relative_error(actual, expected) <= bound


@pytest.mark.parametrize(
    "name", [pytest.param("resnet50", marks=download), "resnet50_random", "mobilenet_v2"]
)
def test_an_image_network_matches_as_its_batch_size_changes(name):
    session, reference = plugin_session(models.path(name)), cpu_session(models.path(name))
    assert_matches(session, reference, models.inputs(name, batch=1))
    three = models.inputs(name, batch=3, seed=1)
    assert_matches(session, reference, three)
    first, second, _ = reference.run(None, three)[0]
    assert relative_error(first, second) > 100 * F32_BOUND, "the input does not reach the output"


def test_alexnet_matches():
    path, inputs = models.path("alexnet"), models.inputs("alexnet")
    reference = cpu_session(path)
    # The host's optimizer would remove the Dropout nodes.
    assert_matches(plugin_session(path, optimize=False), reference, inputs)
    first, second, *_ = reference.run(None, inputs)[0]
    assert relative_error(first, second) > 100 * F32_BOUND, "the input does not reach the output"


@pytest.mark.parametrize("optimize", [True, False])
def test_the_light_resnet50_matches(optimize):
    model = onnx.load(models.path("resnet50_light"))
    # Its probabilities are all 1/1000 whatever the input, so the scores are compared too.
    (classifier,) = (node for node in model.graph.node if node.op_type == "Gemm")
    scores = onnx.helper.make_tensor_value_info(classifier.output[0], onnx.TensorProto.FLOAT, None)
    model.graph.output.append(scores)
    session = plugin_session(model, optimize=optimize)
    assert_matches(session, cpu_session(model), models.inputs("resnet50_light"))


def test_resnet50_matches_when_batch_normalization_arrives_unfolded():
    path = models.path("resnet50_random")
    session = plugin_session(path, optimize=False)
    assert_matches(session, cpu_session(path), models.inputs("resnet50_random"))


@download
@pytest.mark.parametrize("optimize", [True, False])
def test_minilm_matches_as_batch_size_and_length_change(optimize):
    path = models.path("minilm")
    session, reference = plugin_session(path, optimize=optimize), cpu_session(path)
    for batch, length in [(1, 16), (3, 37), (2, 128), (1, 1), (1, 16)]:
        assert_matches(session, reference, models.tokens(batch, length, seed=length))


@download
@pytest.mark.parametrize("name", models.DOWNLOADED)
@pytest.mark.parametrize("precision", ["f16", "tf32"])
def test_trained_weights_keep_their_accuracy_in_less_precision(name, precision):
    session = plugin_session(models.path(name), precision=precision)
    inputs = models.inputs(name, batch=2)
    assert_matches(session, cpu_session(models.path(name)), inputs, F16_BOUND)
