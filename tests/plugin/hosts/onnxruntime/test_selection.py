"""Registering the plugin, selecting it and giving it options."""

import json
import subprocess

import numpy as np
import onnxruntime as ort
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from support.builder import Builder
from support.layer import events
from support.sessions import PROVIDER, plugin_session, register, run_python
from support.small_models import difference, host_node, vectors


def offered_devices():
    register()
    return [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]


def assert_subtracts(session):
    inputs = vectors("ab")
    np.testing.assert_array_equal(session.run(None, inputs)[0], inputs["a"] - inputs["b"])


def test_the_devices_are_those_that_the_command_lists(command):
    listed = json.loads(subprocess.check_output([command, "devices", "--json"]))["devices"]
    offered = {d.ep_metadata["device"]: d.ep_metadata["name"] for d in offered_devices()}
    assert offered == {str(device["index"]): device["name"] for device in listed[:8]}


def test_selection_by_name():
    assert_subtracts(plugin_session(difference()))


def test_selection_by_device_takes_options(tmp_path):
    settings = ort.SessionOptions()
    settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    settings.add_provider_for_devices(offered_devices()[:1], {"cache_dir": str(tmp_path / "new")})
    session = ort.InferenceSession(difference().SerializeToString(), settings, enable_fallback=0)
    assert session.get_providers()[0] == PROVIDER
    assert_subtracts(session)
    assert (tmp_path / "new").is_dir()


def test_keys_are_taken_in_any_letter_case(tmp_path):
    assert_subtracts(plugin_session(difference(), CACHE_DIR=tmp_path / "new"))
    assert (tmp_path / "new").is_dir()


def test_an_option_beats_its_variable(monkeypatch):
    register()
    monkeypatch.setenv("EMBERCL_PRECISION", "f8")
    assert_subtracts(plugin_session(difference(), precision="f32"))
    with pytest.raises(Fail, match="EMBERCL_PRECISION"):
        plugin_session(difference())


def only_host_nodes():
    net = Builder()
    net.output(host_node(net, net.input("a", [8])))
    return net.model()


@pytest.mark.parametrize("model", [difference, only_host_nodes])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cache_folder": "x"}, "cache_folder.*cache_dir"),
        ({"precision": "f8"}, "f8.*f32.*f16"),
        ({"device": "abacus"}, "no device matches.*abacus"),
    ],
)
def test_a_bad_option_raises_although_the_host_may_fall_back(model, options, message):
    register()
    with pytest.raises(Fail, match=message):
        ort.InferenceSession(model().SerializeToString(), providers=[(PROVIDER, options)])


def test_a_required_program_that_is_missing_raises(tmp_path):
    code = """
        import sys
        import onnxruntime as ort
        from support import sessions, small_models
        sessions.register()
        options = {"cache_dir": sys.argv[1], "cache_mode": "require"}
        model = small_models.difference().SerializeToString()
        session = ort.InferenceSession(model, providers=[(sessions.PROVIDER, options)])
        session.run(None, small_models.vectors("ab"))
    """
    process = run_python(code, tmp_path)
    assert process.returncode == 1
    assert "require" in process.stderr.splitlines()[-1]


def test_registering_without_a_device_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    code = "from support import sessions; sessions.register()"
    process = run_python(code, OCL_ICD_VENDORS=f"{tmp_path}/")
    assert process.returncode == 1
    assert "pocl-opencl-icd" in process.stderr


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "session = sessions.plugin_session(model); session.run(None, inputs)",
        "sessions.plugin_session(model).run(None, inputs); "
        "ort.unregister_execution_provider_library(sessions.PROVIDER)",
    ],
    ids=["unused", "session alive", "unregistered"],
)
def test_the_process_exits_cleanly(ending, build_dir, tmp_path):
    code = f"""
        import onnxruntime as ort
        from support import sessions, small_models
        model, inputs = small_models.difference(), small_models.vectors("ab")
        sessions.register()
        {ending}
    """
    # As on a GPU, the context is not ready when a short script ends.
    slow_driver = events.environment(build_dir, tmp_path / "events", context_delay_ms=1000)
    process = run_python(code, EMBERCL_CACHE_DIR=tmp_path / "cache", **slow_driver)
    assert process.returncode == 0, process.stderr
