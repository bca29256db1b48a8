"""Calls a function in a process of its own, so that a crash or a hang costs only its own cases."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .cases import Case, Record


def describe_failure(error: BaseException) -> Record:
    return {"failure": f"{type(error).__name__}: {error}".strip()[:1000]}


def call(
    function: str,
    cases: Sequence[Case | None],
    environment: Mapping[str, str],
    timeout: float,
    **arguments: Any,
) -> list[Record]:
    """Gives `function(case, **arguments)` for each case, or a record of why there is none.

    `function` is named as "module:function" within this package. A case of None is not passed.
    """
    task = {
        "function": function,
        "cases": [case and asdict(case) for case in cases],
        "arguments": arguments,
    }
    root = Path(__file__).resolve().parents[2]
    path = os.pathsep.join(filter(None, [str(root), environment.get("PYTHONPATH")]))
    with tempfile.NamedTemporaryFile("r") as results:
        try:
            process = subprocess.run(
                [sys.executable, "-m", __name__, json.dumps(task, default=str), results.name],
                env={**environment, "PYTHONPATH": path},
                timeout=timeout * len(cases),
                capture_output=True,
                text=True,
                errors="replace",
            )
            ending = f"exit status {process.returncode}: {process.stderr[-500:].strip()}"
        except subprocess.TimeoutExpired as expired:
            ending = f"no result within {expired.timeout:g} s"
        records = [json.loads(line) for line in results if line.endswith("\n")]
    return records + [{"failure": ending} for _ in cases[len(records) :]]


def _serve(task: Record, results: Path) -> None:
    module, name = task["function"].split(":")
    for fields in task["cases"]:
        case = [Case(**{**fields, "work": Path(fields["work"])})] if fields else []
        try:
            function = getattr(importlib.import_module(f".{module}", __package__), name)
            record = function(*case, **task["arguments"])
        except Exception as error:
            record = describe_failure(error)
        with results.open("a") as file:
            file.write(json.dumps(record) + "\n")


if __name__ == "__main__":
    _serve(json.loads(sys.argv[1]), Path(sys.argv[2]))
