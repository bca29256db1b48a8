"""The installed Python package. `make test` installs it; elsewhere, `pip install .` does."""

import json
import subprocess
import sysconfig
from pathlib import Path

import pytest

from support.sessions import run_python

pytestmark = pytest.mark.installed


def test_the_installed_plugin_runs_a_model():
    code = """
        import onnxruntime as ort
        import onnxruntime_ep_embercl as embercl
        from support import small_models
        assert embercl.get_ep_names() == ["EmberCLExecutionProvider"]
        ort.register_execution_provider_library(embercl.get_ep_name(), embercl.get_library_path())
        settings = ort.SessionOptions()
        settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        model, given = small_models.difference().SerializeToString(), small_models.vectors("ab")
        session = ort.InferenceSession(
            model, settings, providers=embercl.get_ep_names(), enable_fallback=0
        )
        assert (session.run(None, given)[0] == given["a"] - given["b"]).all()
    """
    process = run_python(code)
    assert process.returncode == 0, process.stderr


def test_the_command_is_installed_and_loads_the_plugin_beside_it():
    script = Path(sysconfig.get_path("scripts")) / "embercl"
    assert json.loads(subprocess.check_output([script, "devices", "--json"]))["devices"]
    assert subprocess.run([script, "no-such-subcommand"], capture_output=True).returncode == 2

    package = Path(sysconfig.get_path("platlib")) / "onnxruntime_ep_embercl"
    libraries = subprocess.check_output(["ldd", package / "bin" / "embercl"], text=True)
    (line,) = (line for line in libraries.splitlines() if "libembercl" in line)
    assert Path(line.split("=> ")[1].rsplit(" (", 1)[0]).resolve().is_relative_to(package.resolve())


def test_the_command_takes_no_library_from_the_current_folder(tmp_path):
    (tmp_path / "libstdc++.so.6").write_text("not a library")
    script = Path(sysconfig.get_path("scripts")) / "embercl"
    assert subprocess.check_output([script, "--version"], cwd=tmp_path).startswith(b"embercl ")
