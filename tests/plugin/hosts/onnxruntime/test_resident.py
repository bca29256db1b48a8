"""OrtValues on the device, and caches that the host binds as both past and present."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime as ort
import pytest
from onnx import TensorProto
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from support import decoders, sessions, small_models
from support.builder import Builder
from support.layer import events
from support.sessions import PROVIDER, RESIDENT, cpu_session, on_device, plugin_session, run_python


def resident_session(model, **options):
    return plugin_session(model, provider=RESIDENT, **options)


def run_bound(session, inputs, outputs):
    binding = session.io_binding()
    for name, value in inputs.items():
        is_array = isinstance(value, np.ndarray)
        (binding.bind_cpu_input if is_array else binding.bind_ortvalue_input)(name, value)
    for name, value in outputs.items():
        binding.bind_ortvalue_output(name, value)
    session.run_with_iobinding(binding)


# Small values wait in host memory, and large ones do not.
@pytest.mark.parametrize("length", [0, 8, 100_000])
def test_values_are_written_used_copied_and_read(length):
    session = resident_session(small_models.difference())
    a, b, c = small_models.vectors("abc", length).values()
    first, second, result = on_device(a), on_device(b), on_device(c)
    assert np.array_equal(first.numpy(), a)
    run_bound(session, {"a": first, "b": second}, {"y": result})
    assert np.array_equal(result.numpy(), a - b)
    if length > 0:  # The host refuses these for an empty value.
        second.update_inplace(c)
        ort.copy_tensors([result], [first])
        run_bound(session, {"a": first, "b": second}, {"y": result})
        assert np.array_equal(result.numpy(), a - b - c)
    assert np.array_equal(session.run(None, {"a": a, "b": b})[0], a - b)


@pytest.mark.parametrize("length", [8, 100_000, 300_000])
def test_an_output_is_right_whether_the_host_or_the_next_run_reads_it(length):
    session = resident_session(small_models.difference())
    a, b = small_models.vectors("ab", length).values()
    given, result = on_device(a), on_device(b)
    for is_read in (True, True, False, False, True, False, True):
        run_bound(session, {"a": given, "b": b}, {"y": result})
        given, result, a = result, given, a - b
        assert not is_read or np.array_equal(given.numpy(), a)


def test_an_output_may_overlap_an_input_in_any_way():
    net, x = Builder(), np.arange(40_000, dtype=np.float32)
    ends = (np.int64([n]) for n in (-1, -(2**62), 0, -1))
    net.output(net.node("Slice", net.input("x", ["n"]), *ends, name="y"))
    session, value = resident_session(net.model()), on_device(x)
    run_bound(session, {"x": value}, {"y": value})
    assert np.array_equal(value.numpy(), x[::-1])


def test_nodes_on_the_cpu_between_ours_get_and_give_their_values():
    net = Builder()
    x, shape = net.input("x", ["n"]), net.input("shape", [2], TensorProto.INT64)
    for _ in range(3):
        x = net.node("Sub", small_models.host_node(net, net.node("Neg", x)), x)
    net.output(net.node("Reshape", x, shape))
    net.output(net.node("Shape", x), element_type=TensorProto.INT64)
    ours, theirs = resident_session(net.model(), allow_cpu=True), cpu_session(net.model())

    # From its second run on a shape, the host puts all values in one block.
    def check(length):
        feeds = {**small_models.vectors("x", length, seed=length), "shape": np.int64([2, -1])}
        for actual, expected in zip(ours.run(None, feeds), theirs.run(None, feeds), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-4)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(check, [6, 50_000] * 6))


def test_a_value_that_is_not_from_the_allocator_is_refused():
    session, given = resident_session(small_models.difference()), small_models.vectors("ab")
    binding, device = session.io_binding(), ort.OrtDevice.make("gpu", 0, sessions.memory_vendor())
    for name, array in given.items():
        binding._iobinding.bind_input(
            name, device._get_c_device(), np.float32, [8], array.ctypes.data
        )
    binding.bind_output("y")
    with pytest.raises((Fail, RuntimeError), match="does not lie in memory from EmberCL"):
        session.run_with_iobinding(binding)


def decode(session, decoder, caches, tokens):
    scores = np.empty((len(tokens), 1, decoders.SIZES.vocabulary), np.float16)
    outputs = {present: caches[past] for present, past in decoders.CACHES.items()}
    outputs["logits"] = ort.OrtValue.ortvalue_from_numpy(scores)
    for start, end in decoders.spans(5, 9):
        run_bound(session, decoders.feeds(tokens, start, end) | caches, outputs)
        decoders.check_scores(decoder, tokens[:, :end], scores)


@pytest.mark.parametrize("rows", [9, 2000])
def test_caches_on_the_device_are_updated_in_place(decoder, rows):
    caches = {past: on_device(decoders.cache(rows, 2)) for past in decoders.CACHES.values()}
    decode(resident_session(decoder), decoder, caches, tokens := decoders.tokens(2))
    decoders.check_caches(decoder, tokens[:, :9], {k: v.numpy() for k, v in caches.items()})


def test_caches_on_the_host_get_their_live_rows_and_may_change_between_runs(decoder):
    session = plugin_session(decoder)
    for batch, rows in [(2, 9), (1, 33), (3, 2000)]:
        arrays = {past: decoders.cache(rows, batch) + 7 for past in decoders.CACHES.values()}
        caches = {name: ort.OrtValue.ortvalue_from_numpy(array) for name, array in arrays.items()}
        decode(session, decoder, caches, tokens := decoders.tokens(batch))
        decoders.check_caches(decoder, tokens[:, :9], arrays)
        assert all((array[:, :, 9:] == 7).all() for array in arrays.values())

    for array in arrays.values():
        array[:] = array[::-1].copy()
    outputs = {present: caches[past] for present, past in decoders.CACHES.items()}
    run_bound(session, decoders.feeds(tokens[::-1], 9, 10) | caches, outputs)
    decoders.check_caches(decoder, tokens[::-1, :10], arrays)


STEADY_TOKENS = """
    import os, sys
    import onnxruntime as ort
    from support import decoders, sessions

    path, provider = sys.argv[1:]
    session = sessions.plugin_session(path, provider=provider)
    is_resident = provider == sessions.RESIDENT
    place = sessions.on_device if is_resident else ort.OrtValue.ortvalue_from_numpy
    binding, caches = session.io_binding(), []
    for present, past in decoders.CACHES.items():
        caches.append(place(decoders.cache(100_000)))
        binding.bind_ortvalue_input(past, caches[-1])
        binding.bind_ortvalue_output(present, caches[-1])
    binding.bind_output("logits")
    for span in decoders.spans(30, 34):
        os.truncate(os.environ["CL_TEST_LOG"], 0)
        for name, array in decoders.feeds(decoders.tokens(), *span).items():
            binding.bind_cpu_input(name, array)
        session.run_with_iobinding(binding)
    os._exit(0)
"""


@pytest.mark.parametrize(("provider", "rows"), [(RESIDENT, 0), (PROVIDER, 34)])
def test_a_steady_token_moves_no_more_than_it_must(decoder, provider, rows, build_dir, tmp_path):
    layer = events.environment(build_dir, tmp_path / "log")
    process = run_python(STEADY_TOKENS, decoder, provider, **layer)
    assert process.returncode == 0, process.stderr
    seen = events.read(tmp_path / "log")
    assert not seen["buffer"]
    assert len(seen["wait"]) == 1
    for copies in (seen["read"], seen["write"]):
        assert len(copies) <= 2
        assert 0 < sum(copies) - rows * decoders.ROW_BYTES < 1024
    assert max(seen["launch"]) < 100_000, "a launch covers the whole cache"


FIRST_VALUES = """
    import os
    import numpy as np
    from support import sessions, small_models

    early = sessions.on_device(np.ones(50_000, np.float32))
    session = sessions.plugin_session(small_models.difference(), provider=sessions.RESIDENT)
    os.truncate(os.environ["CL_TEST_LOG"], 0)
    small, large = (sessions.on_device(np.ones(length, np.float32)) for length in (8, 100_000))
    assert early.numpy().all() and small.numpy().all() and large.numpy().all()
    os._exit(0)
"""


def test_a_large_value_goes_straight_to_the_device_once_a_model_is_there(build_dir, tmp_path):
    process = run_python(FIRST_VALUES, **events.environment(build_dir, tmp_path / "log"))
    assert process.returncode == 0, process.stderr
    seen = events.read(tmp_path / "log")
    assert seen["write"] == seen["read"] == [400_000]
