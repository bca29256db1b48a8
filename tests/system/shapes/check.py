"""Warms a cache once, and compares a start that may not build with one that has no cache."""

import json
import math
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from support import sessions
from support.accuracy import F32_BOUND
from support.layer import events
from system.shapes.workloads import WORKLOADS
from system.start.harness import driver_cache

COMPARED_WITH_CPU = 4
_SERVE = "import sys; from system.shapes.service import serve; serve(*sys.argv[1:])"


@dataclass
class Process:
    results: dict  # By sizes.
    builds: int
    loads: int
    launches: int


@dataclass
class Check:
    workload: str
    model: Path
    host: str
    sizes: list
    folder: Path
    timeout: float = 3000
    faults: list = field(default_factory=list)

    def say(self, text):
        print(f"{self.workload} under {self.host}: {text}\n", end="", flush=True)

    def _watch(self, stage, arguments, variables):
        """Runs a process under the test layer."""
        folder = self.folder / stage
        path = filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
        layer = events.environment(sessions.build_dir(), folder / "events")
        began = time.monotonic()
        ended = subprocess.run(
            arguments,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(path), **layer, **variables},
            capture_output=True,
            text=True,
            timeout=self.timeout,
        )
        if ended.returncode != 0:
            self.faults.append(f"{stage}: exit status {ended.returncode}: {ended.stderr[-1500:]}")
        lines = (folder / "results").read_text().splitlines()
        results = {tuple(result["sizes"]): result for result in map(json.loads, lines)}
        seen = events.read(folder / "events")
        counts = [len(seen[event]) for event in ("source_build", "binary_load", "launch")]
        process = Process(results, *counts)
        self.say(
            f"{stage}: {len(results)} shapes, {process.builds} source builds, "
            f"{process.loads} binaries loaded, {time.monotonic() - began:.1f} s"
        )
        return process

    def _begin(self, stage):
        folder = self.folder / stage
        folder.mkdir(parents=True)
        (folder / "results").touch()
        return folder

    def _serve(self, stage, config, sizes, compared=(), variables=None):
        folder = self._begin(stage)
        task = {"workload": self.workload, "model": self.model, "host": self.host}
        task |= {"config": config, "sizes": sizes, "compared": compared}
        (folder / "task").write_text(json.dumps(task, default=str))
        arguments = [sys.executable, "-c", _SERVE, folder / "task", folder / "results"]
        return self._watch(stage, arguments, variables or {})

    def _warm_up(self, cache):
        self._begin("warm-up")
        arguments = [sessions.build_dir() / "bin" / "embercl", "warm", self.model]
        arguments += ["--cache-dir", cache]
        arguments += ["--host", self.host] if self.host == "onnxruntime" else []
        self._watch("warm-up", arguments, {"EMBERCL_PYTHON": sys.executable})

    def _compare(self, warm, uncached):
        if warm.builds:
            self.faults.append(f"the warm start made {warm.builds} source builds")
        if not (warm.loads and warm.launches and uncached.builds):
            self.faults.append("the layer did not see both starts get their programs")
        for sizes in map(tuple, self.sizes):
            ours, other = warm.results.get(sizes), uncached.results.get(sizes)
            if ours is None or other is None:
                self.faults.append(f"{sizes}: was not reached")
            elif failure := ours.get("failure") or other.get("failure"):
                self.faults.append(f"{sizes}: {failure}")
            elif ours["digest"] != other["digest"]:
                self.faults.append(f"{sizes}: the bits differ from those of the uncached run")
            elif not ours.get("error", 0) <= F32_BOUND:
                self.faults.append(f"{sizes}: error {ours['error']:.1e} against the CPU provider")

    def run(self):
        """Returns what went wrong, a line for each fault."""
        cache = self.folder / "cache"
        self._warm_up(cache)
        if self.faults:
            return self.faults
        # Spread over the smallest quarter, as the very smallest have extents of 1 alone.
        small = sorted(self.sizes, key=lambda sizes: math.prod(size + 1 for size in sizes))
        step = max(1, len(small) // (4 * COMPARED_WITH_CPU))
        compared = small[::step][:COMPARED_WITH_CPU]
        if WORKLOADS[self.workload].is_chaotic:
            compared = []
        required = {"cache_dir": cache, "cache_mode": "require", "prepare": "first"}
        empty = driver_cache(self.folder / "driver")
        warm = self._serve("warm", required, self.sizes, compared, empty)
        uncached = self._serve("uncached", {"cache_dir": "", "prepare": "first"}, self.sizes[::-1])
        self._compare(warm, uncached)
        errors = [result["error"] for result in warm.results.values() if "error" in result]
        self.say(f"largest error on {len(errors)} shapes {max(errors, default=math.nan):.1e}")
        return self.faults
