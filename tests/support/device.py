"""The device under test: the best one, unless $EMBERCL_DEVICE is set."""

import tempfile
from pathlib import Path

from support import small_models
from support.cli import Embercl


def device_report(command):
    embercl = Embercl(command, Path.cwd())  # `command` may be a relative path.
    with tempfile.TemporaryDirectory() as folder:
        model = embercl.save(small_models.difference(), Path(folder) / "model.onnx")
        return embercl.json("inspect", model)["device"]


def print_device(command):
    """The line that goes above a run's figures."""
    print("On {name}, driver {driver_version}".format(**device_report(command)), flush=True)
