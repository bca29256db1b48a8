"""Mistakes in the config are errors that say what to do, through every host."""

import os
import subprocess
from pathlib import Path

import pytest

import onnxruntime_ep_embercl as package
from support import sessions, small_models

pytestmark = pytest.mark.installed


@pytest.mark.parametrize("key", ["cache_dir", "cache_seed_dirs"])
def test_a_tilde_needs_a_home(key, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    assert package.Core({key: "~/x"}).get_property(key) == "/home/ada/x"
    with pytest.raises(package.Error, match='only "~/"'):
        package.Core({key: "~ada/x"})
    monkeypatch.setenv("HOME", "")
    with pytest.raises(package.Error, match="HOME is not set"):
        package.Core({key: "~/x"})
    monkeypatch.delenv("HOME")
    with pytest.raises(package.Error, match="HOME is not set"):
        package.Core({key: "~/x"})


def test_python_takes_paths_numbers_and_a_list_of_seeds():
    config = {"cache_dir": b"a", "cache_seed_dirs": [Path("b"), "c"], "cache_max_size": 8192}
    core = package.Core(config)
    assert [core.get_property(key) for key in config] == ["a", "b:c", "8K"]
    assert package.Core({"cache_dir": "./None"}).get_property("cache_dir") == "./None"


@pytest.mark.parametrize("value", [None, True, 1.5, ["a"], {"a"}], ids=repr)
def test_python_refuses_other_objects(value):
    with pytest.raises(package.Error, match="not a valid cache_dir"):
        package.Core({"cache_dir": value})


def test_a_seed_that_holds_the_separator_is_refused():
    with pytest.raises(package.Error, match='holds ":"'):
        package.Core({"cache_seed_dirs": ["a:b"]})


@pytest.mark.parametrize("options", [{"cache_dir": None}, {"cache_seed_dirs": ["a", "b"]}], ids=str)
def test_objects_that_onnxruntime_has_turned_into_text_are_refused(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Exception, match="a Python object written as text"):
        sessions.plugin_session(small_models.difference(), **options)
    assert not list(tmp_path.iterdir())


def test_a_driver_without_a_writable_home_is_not_called_missing(command, device, tmp_path):
    if device["platform"] != "Portable Computing Language":
        pytest.skip("only PoCL needs a writable folder to offer its device")
    (tmp_path / "file").touch()
    variables = {k: v for k, v in os.environ.items() if not k.endswith(("CACHE_DIR", "CACHE_HOME"))}
    variables["HOME"] = str(tmp_path / "file" / "home")
    result = subprocess.run([command, "devices"], env=variables, capture_output=True, text=True)
    assert "POCL_CACHE_DIR" in result.stdout + result.stderr
    assert "Install" not in result.stdout + result.stderr
