"""Inputs and outputs by position, in the files of several releases of OpenVINO."""

import random
import xml.etree.ElementTree as ET

import numpy as np
import pytest

from support import ir, ir_writers
from support.sessions import cpu_session


@pytest.fixture(scope="module", params=[*ir_writers.OLDER_RELEASES, None])
def written(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    ir_writers.write(request.param, folder)
    return folder


def run_by_position(package, path, inputs):
    model = package.Core().compile_model(path)
    results = model(dict(enumerate(inputs)))
    return [results[index] for index in range(len(model.outputs))]


@pytest.mark.parametrize(
    ("name", "condition"), [("three_ports", None), ("branches", True), ("branches", False)]
)
def test_ports_keep_the_order_of_the_original_model(package, embercl, written, name, condition):
    source, path = ir_writers.source(name), written / f"{name}.xml"
    report = embercl.json("inspect", path)
    names = [port.name for port in source.graph.input]
    assert [port["name"] for port in report["inputs"]] == names
    assert [port["name"] for port in report["outputs"]] == [o.name for o in source.graph.output]

    inputs = ir_writers.inputs(name, condition)
    expected = cpu_session(source).run(None, dict(zip(names, inputs, strict=True)))
    np.testing.assert_allclose(run_by_position(package, path, inputs), expected, 1e-5, 1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_layers_and_ports_mean_what_they_do_in_openvino(package, sample, tmp_path, seed):
    root = ET.fromstring(sample.text)
    shuffler = random.Random(seed)
    for element in [root.find("layers"), *root.iter("input")]:
        element[:] = shuffler.sample(list(element), len(element))
    path = tmp_path / "model.xml"
    path.write_bytes(ET.tostring(root))
    path.with_suffix(".bin").write_bytes(sample.weights)
    inputs = list(sample.inputs.values())
    np.testing.assert_array_equal(
        run_by_position(package, path, inputs), ir.reference(path, inputs)
    )
