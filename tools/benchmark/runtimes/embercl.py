"""EmberCL, through its command."""

import json
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..cases import INT8, Case, Record


@dataclass(frozen=True)
class Command:
    program: Path
    environment: Mapping[str, str]
    timeout: float

    def __call__(self, *arguments: object) -> Any:
        process = subprocess.run(
            [str(argument) for argument in (self.program, *arguments, "--json")],
            env=self.environment,
            timeout=self.timeout,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if process.returncode != 0:
            raise RuntimeError(f"exit status {process.returncode}: {process.stderr.strip()}")
        return json.loads(process.stdout)

    def device(self, wanted: str | None) -> Record:
        """The device with that index, kind or part of a name, or else the best."""
        devices: list[Record] = self("devices")["devices"]
        if not wanted:
            return devices[0]
        for device in devices:
            is_index = wanted.isdigit() and len(wanted) <= 2
            text = f"{device['name']} {device['kind']} {device['platform']}".lower()
            if int(wanted) == device["index"] if is_index else wanted.lower() in text:
                return device
        raise SystemExit(f"No device matches {wanted!r}. `embercl devices` lists them.")


def _input_flags(case: Case) -> list[str]:
    return [f"--input={name}={file}" for name, file in case.input_files().items()]


def measure(command: Command, case: Case, vendor_paths: bool, runs: int) -> Record:
    arguments = [
        case.onnx,
        *_input_flags(case),
        f"--precision={'f32' if case.precision == INT8 else case.precision}",
        f"--vendor-paths={'on' if vendor_paths else 'off'}",
        # The check and the timing share programs. The start comparison has caches of its own.
        f"--cache-dir={case.work / 'programs'}",
    ]
    with tempfile.TemporaryDirectory() as folder:
        command("run", *arguments, f"--output-dir={folder}")
        error = case.error(np.load(Path(folder) / "0.npy"))
    steady = command("bench", *arguments, "--only=steady", f"--runs={runs}")["steady"]
    return {
        "error": error,
        "launches": steady["launches"],
        "on_device_milliseconds": 1000 * steady["without_copies"]["median"],
        "with_copies_milliseconds": 1000 * steady["with_copies"]["median"],
    }


def start(command: Command, case: Case, file: Path, cache_dir: str | None, *more: str) -> Record:
    """The time from creating the runtime to the first output."""
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--output-dir={folder}", "--precision=f32", "--cache-dir", cache_dir or ""]
        report = command("run", file, *_input_flags(case), *flags, *more)
        error = case.error(np.load(Path(folder) / "0.npy"))
    return {
        "seconds": report["seconds"]["total"],
        "error": error,
        "phases": report["seconds"],
        "programs": report["programs"],
    }
