"""Calls the `embercl` program as a user would, in a folder of the test's own."""

import json
import os
import resource
import subprocess

import numpy as np
import onnx


def _cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


class Embercl:
    def __init__(self, program, folder):
        self.program = program
        self.folder = folder

    def __call__(self, *arguments, status=0, env=None, capped=False):
        """With `capped`, the process gets 2 GiB and 30 seconds."""
        result = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=30 if capped else 300,
            preexec_fn=_cap_memory if capped else None,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def json(self, *arguments, **options):
        text = self(*arguments, "--json", **options).stdout
        return json.loads(text.encode("utf-8"))  # The encoding fails on bytes that are not UTF-8.

    def error(self, *arguments, status=1, **options):
        """The message of a call that must fail and print nothing else."""
        result = self(*arguments, status=status, **options)
        assert result.stdout == ""
        return result.stderr

    def save(self, model, name="model.onnx"):
        """Writes a ModelProto, or plain bytes."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(model.SerializeToString() if isinstance(model, onnx.ModelProto) else model)
        return path

    def input_flags(self, inputs):
        flags = []
        for index, (name, array) in enumerate(inputs.items()):
            np.save(self.folder / f"input{index}.npy", array)
            flags += ["--input", f"{name}=input{index}.npy"]
        return flags

    def outputs(self, *arguments):
        """The arrays that `embercl run` writes."""
        report = self.json("run", *arguments, "--output-dir", "out")
        return [np.load(self.folder / f"out/{i}.npy") for i in range(len(report["outputs"]))]

    def run(self, model, **inputs):
        path = self.save(model) if isinstance(model, onnx.ModelProto) else model
        return self.outputs(path, *self.input_flags(inputs))

    def refusal(self, model, name="model.onnx"):
        """Why a model cannot be read. The message must name the file."""
        message = self.error("inspect", self.save(model, name), capped=True)
        assert name in message
        return message
