"""The Python API."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from support import ir, manual, small_models


@pytest.fixture
def model(package, sample):
    return package.Core().compile_model(sample.path)


def test_config_is_set_and_read_in_any_letter_case(package, tmp_path):
    core = package.Core({"CACHE_DIR": tmp_path})
    assert core.get_property("cache_dir") == str(tmp_path)
    core.set_property({"device": 0})
    assert core.get_property("DEVICE") == "0"
    assert core.available_devices[0]["name"]
    with pytest.raises(package.Error, match="cache_mode") as caught:
        core.set_property({"NUM_STREAMS": 2})
    assert caught.value.status == "invalid_argument"


def test_ports_say_what_the_model_declares(package, model):
    assert model.inputs[1] == package.Port("b", np.dtype(np.float32), (-1, 2, 6))
    assert [port.name for port in model.outputs] == ["difference", "product"]


def test_inputs_and_outputs_go_by_name_position_or_port(model, sample):
    a, b = sample.inputs.values()
    for inputs in (sample.inputs, [a, b], {1: b, model.inputs[0]: a}):
        assert sample.matches(model(inputs))
    outputs = model(sample.inputs)
    assert outputs["product"] is outputs[1] is outputs[model.outputs[1]]


def test_any_layout_of_an_array_and_plain_lists_are_taken(model, sample):
    a, b = sample.inputs.values()
    assert sample.matches(model([np.asfortranarray(a), b.astype(">f4")]))
    assert sample.matches(model([a.astype(int).tolist(), b.repeat(2, 2)[..., ::2]]))


def test_a_bad_input_is_named_and_the_request_stays_usable(package, model, sample):
    a, b = sample.inputs.values()
    request = model.create_infer_request()
    for inputs, message in [
        ({"a": a, "c": b}, 'no input named "c"'),
        ({"a": a}, '"b" is not given'),
        ([a, b, b], "no input with index 2"),
        ([a, b.astype(np.float64)], '"b" must have type f32'),
        ([a, b.astype(np.complex64)], "complex64"),
        ([a, b[0]], '"b" must have shape'),
    ]:
        with pytest.raises(package.Error, match=message):
            request.infer(inputs)
    with pytest.raises(package.Error):
        request.wait()
    assert sample.matches(request.infer(sample.inputs))


def test_models_compile_from_memory(package, sample):
    core, text = package.Core(), sample.text.encode()
    for weights in (sample.weights, bytearray(sample.weights), np.frombuffer(sample.weights, "f2")):
        assert sample.matches(core.compile_model(text, weights=weights)(sample.inputs))
    with pytest.raises(package.Error, match="as the weights"):
        core.compile_model(text)

    given = small_models.vectors("ab")
    (result,) = core.compile_model(small_models.difference().SerializeToString())(given)
    assert np.array_equal(result, given["a"] - given["b"])


def test_scalars_and_empty_arrays_keep_their_shapes(package, tmp_path):
    ports = [ir.parameter("scalar", []), ir.parameter("list", [-1])]
    path = ir.save(ir.ov.Model([ir.ops.result(port) for port in ports], ports), tmp_path / "m.xml")
    scalar, empty = package.Core().compile_model(path)([2.5, []])
    assert (scalar.shape, scalar, empty.shape) == ((), 2.5, (0,))


def test_requests_run_side_by_side_and_outputs_outlive_them(package, sample):
    model = package.Core().compile_model(sample.path)
    first, second = model.create_infer_request(), model.create_infer_request()
    doubled = {name: 2 * array for name, array in sample.inputs.items()}
    first.start_async(sample.inputs)
    second.start_async(doubled)
    doubled["a"][:] = 0
    del model
    assert np.array_equal(second.wait()["product"], 4 * sample.outputs[1])
    outputs = first.wait()
    assert first.done()
    first.infer(doubled)
    del first, second
    gc.collect()
    assert sample.matches(outputs)


def test_threads_share_a_model(model, sample):
    def is_right(scale):
        outputs = model({name: scale * array for name, array in sample.inputs.items()})
        return np.array_equal(outputs[0], scale * sample.outputs[0])

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(40)))


def run_script(package, code, folder):
    """In a new process, which shares no programs with this one."""
    start = (
        "import onnxruntime_ep_embercl as package\n"
        f"package.get_library_path = lambda: {package.get_library_path()!r}\n"
    )
    env = {**os.environ, "PYTHONPATH": str(Path(package.__file__).parents[1])}
    command = [sys.executable, "-c", start + code]
    return subprocess.check_output(command, cwd=folder, env=env, text=True)


@pytest.mark.parametrize("page", ["python.md", "openvino.md"])
def test_the_manual_runs_and_its_second_start_comes_from_the_cache(package, tmp_path, page):
    image = ir.parameter("input", [-1, 3, 224, 224])
    scores = ir.ops.relu(image)
    scores.output(0).set_names({"output"})
    ir.save(ir.ov.Model([scores], [image]), tmp_path / "model.xml")
    snippets = manual.snippets(f"docs/{page}", "python")
    check = "assert np.array_equal(scores, np.maximum(pixels, 0))\n"
    report = "print(model.report()['programs']['built'], model.report()['programs']['loaded'])"
    first = run_script(package, snippets[0] + check + report, tmp_path)
    second = run_script(package, "".join(snippets) + check + report, tmp_path)
    assert first.splitlines()[-1] == "1 0"
    assert second.splitlines()[-1].startswith("0 ")


def test_importing_the_package_does_not_wait_for_numpy(package, tmp_path):
    assert run_script(package, "import sys; print('numpy' in sys.modules)", tmp_path) == "False\n"
