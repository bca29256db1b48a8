"""The device under test: the best one, unless $EMBERCL_DEVICE is set."""

import json
import subprocess
import tempfile

import onnx

from support import small_models


def device_report(command):
    with tempfile.NamedTemporaryFile(suffix=".onnx") as model:
        onnx.save(small_models.difference(), model.name)
        result = subprocess.run([command, "inspect", model.name, "--json"], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return json.loads(result.stdout)["device"]


def print_device(command):
    """The line that goes above a run's figures."""
    print("On {name}, driver {driver_version}".format(**device_report(command)), flush=True)
