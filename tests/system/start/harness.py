"""Real `embercl` processes on tiny models, watched at the OpenCL API."""

import dataclasses
import itertools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx

from support.builder import Builder
from support.layer import events
from support.small_models import Classifier


@dataclasses.dataclass
class Case:
    """A model, an input and the right answer."""

    model: Path
    input: Path
    expected: np.ndarray


def classifier(folder, *, rows=4, **sizes):
    net = Classifier(**sizes)
    x = net.inputs(rows)
    return _save(folder, net.model("same_name"), x, net.expected(x))


def rectifier(folder, length=64):
    """relu(x): one kernel, for the tests that must compile with the driver's cache empty."""
    x = np.random.default_rng(0).standard_normal(length, np.float32)
    net = Builder()
    net.output(net.node("Relu", net.input("x", ["length"])))
    return _save(folder, net.model(), x, np.maximum(x, 0))


def _save(folder, model, x, expected):
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    np.save(folder / "x.npy", x)
    return Case(folder / "model.onnx", folder / "x.npy", expected)


def entries(cache):
    return sorted(cache.glob("*.embercl"))


def contents(cache):
    """Changes if any file is added, removed, replaced or resized."""
    return {p: (p.stat().st_ino, p.stat().st_size) for p in cache.rglob("*") if p.is_file()}


def driver_cache(folder):
    """The variables that give the drivers this directory for their own caches."""
    return {"POCL_CACHE_DIR": str(folder), "CUDA_CACHE_PATH": str(folder)}


class Start:
    """One `embercl run`."""

    def __init__(self, arguments, variables, folder, case):
        self.folder = folder
        self.case = case
        self.process = subprocess.Popen(
            arguments, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )

    def wait(self):
        self.stdout, self.stderr = self.process.communicate(timeout=300)
        return self.process.returncode

    def finish(self):
        """Waits, and checks that the answer is right."""
        assert self.wait() == 0, self.stderr
        self.report = json.loads(self.stdout)
        self.output = np.load(self.folder / "0.npy")
        np.testing.assert_allclose(self.output, self.case.expected, rtol=1e-4, atol=1e-6)
        assert self.events["launch"], "the layer saw nothing"
        return self

    @property
    def events(self):
        return events.read(self.folder / "events")

    @property
    def builds(self):
        return len(self.events["source_build"])

    @property
    def is_on_nvidia(self):
        """There, each source build is a draft, whose binary is taken and loaded before it runs."""
        return self.report["device"]["platform"].startswith("NVIDIA")

    @property
    def warnings(self):
        """Those about the cache. A machine without a GPU gives one about the device too."""
        return [line for line in self.stderr.splitlines() if "warning" in line and "cache" in line]


class Launcher:
    def __init__(self, build_dir, folder):
        self.build_dir = build_dir
        self.folders = (folder / f"start{i}" for i in itertools.count())
        self.starts = []

    def begin(self, case, cache, *flags, variables=None, host=None, command=None, **layer):
        """`layer` are the test layer's settings, and `host` those of awkward_host.cpp."""
        folder = next(self.folders)
        folder.mkdir()
        layered = events.environment(self.build_dir, folder / "events", **layer)
        variables = {**os.environ, **layered, **(variables or {}), **(host or {})}
        if host:
            library = self.build_dir / "lib" / "libembercl_test_host.so"
            variables["LD_PRELOAD"] = f"{variables.get('LD_PRELOAD', '')} {library}".strip()
        arguments = [command or self.build_dir / "bin" / "embercl", "run", case.model, "--json"]
        arguments += ["--input", f"x={case.input}", "--output-dir", folder, *flags]
        arguments += ["--cache-dir", cache] if cache else []
        self.starts.append(Start(arguments, variables, folder, case))
        return self.starts[-1]

    def __call__(self, *arguments, **settings):
        return self.begin(*arguments, **settings).finish()

    def close(self):
        for start in self.starts:
            if start.process.poll() is None:
                start.process.kill()
                start.process.communicate()
