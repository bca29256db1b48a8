"""One start under ONNX Runtime, for `embercl warm --host onnxruntime`.

The argument is a folder. tools/command/warm_onnxruntime.cpp writes job.json there, and reads
result.json. Without that file, it takes it that this interpreter lacks a package.
"""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

import onnxruntime_ep_embercl as embercl

from ._made_up_inputs import Inputs, Ranges, guess_inputs

_LEVELS = {
    "disable": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
_FATAL = 4
_LEAST_POSITIVE = 0.25  # From there to 1 suits pixels, scales and speeds.


def _describe(inputs: Inputs) -> list[dict[str, Any]]:
    return [
        {"name": name, "type": _type_name(array.dtype), "shape": array.shape}
        for name, array in inputs.items()
    ]


def _type_name(dtype: np.dtype[Any]) -> str:
    return f"{dtype.kind}{dtype.itemsize * 8}" if dtype.kind in "fiu" else dtype.name


def _run_a_guess(session: Any, guesses: Iterable[Inputs]) -> Inputs | str:
    """The first inputs that the model takes, or else why it refused the first."""
    quiet = ort.RunOptions()
    quiet.log_severity_level = _FATAL
    refusals = []
    for inputs in guesses:
        try:
            session.run(None, inputs, quiet)
        except Exception as error:  # The host's exceptions have no narrower base.
            shapes = " ".join(f"{name}={list(array.shape)}" for name, array in inputs.items())
            refusals.append(f"For {shapes} it says: {error}")
        else:
            return inputs
    return refusals[0]


def _larger_guess(session: Any, ranges: Ranges, given: Inputs, first: Inputs | str) -> Inputs:
    """The one after those that ran first, with positive floats."""
    guesses = list(guess_inputs(session.get_inputs(), ranges, given, _LEAST_POSITIVE))
    if isinstance(first, str):
        return guesses[0]
    index = list(map(_describe, guesses)).index(_describe(first))
    return guesses[min(index + 1, len(guesses) - 1)]


def _read_inputs(job: dict[str, Any]) -> Inputs:
    given = {name: np.load(file) for name, file in job["input_files"].items()}
    return {
        name: array.astype(array.dtype.newbyteorder("="), order="C")
        for name, array in given.items()
    }


def _open_session(job: dict[str, Any], report_file: Path) -> Any:
    settings = ort.SessionOptions()
    level = _LEVELS[job["graph_optimization"]]
    settings.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
    settings.add_session_config_entry("embercl.report_file", str(report_file))
    providers = [(embercl.get_ep_name(), job["config"])]
    session = ort.InferenceSession(job["model"], settings, providers=providers, enable_fallback=0)
    names = [port.name for port in session.get_inputs() + session.get_overridable_initializers()]
    for name in job["shape_sets"][0]:
        if name not in names:
            raise ValueError(f'the model has no input named "{name}". It has {", ".join(names)}')
    return session


def _run_sessions(job: dict[str, Any], report_file: Path) -> tuple[list[Inputs | str], list[Any]]:
    """The outcome of each run, and each session's partitions."""
    given, sets = _read_inputs(job), job["shape_sets"]
    session = _open_session(job, report_file)
    ports = session.get_inputs()
    # A partition that the CPU feeds learns its inputs' ranks and values only from a run.
    runs = [_run_a_guess(session, guess_inputs(ports, ranges, given)) for ranges in sets]
    makes_up_inputs = any(port.name not in given for port in ports)
    del session, ports  # Then the provider writes its report.
    reports = [json.loads(report_file.read_text())["partitions"]]
    # Stages are planned for what a run computes, which for the smallest inputs is seldom usual.
    if makes_up_inputs and any(partition["parts"] > 1 for partition in reports[0]):
        session = _open_session(job, report_file)
        for index, ranges in enumerate(sets):
            inputs = _larger_guess(session, ranges, given, runs[index])
            if isinstance(_run_a_guess(session, [inputs]), str):
                continue
            if isinstance(runs[index], str):
                runs[index] = inputs
            else:
                runs.append(inputs)
        del session
        reports.append(json.loads(report_file.read_text())["partitions"])
    return runs, reports


def _start(job: dict[str, Any], report_file: Path) -> dict[str, Any]:
    ort.register_execution_provider_library(embercl.get_ep_name(), embercl.get_library_path())
    runs, reports = _run_sessions(job, report_file)
    partitions = [partition for report in reports for partition in report]
    result = {
        "host_version": ort.__version__,
        "partitions": len(reports[0]),
        "parts": sum(partition["parts"] for partition in reports[0]),
        "unplanned_parts": min(sum(p["unplanned_parts"] for p in report) for report in reports),
        "plans": sum(partition["plans"] for partition in partitions),
        "search_stopped_early": any(partition["search_stopped_early"] for partition in partitions),
        "programs": {
            kind: sum(partition["programs"][kind] for partition in partitions)
            for kind in ("built", "loaded", "shared")
        },
        "ranges": [{}],  # The provider takes none, and so prepares all shapes.
        "input_sets": [_describe(run) for run in runs if not isinstance(run, str)],
    }
    if refusal := next((run for run in runs if isinstance(run, str)), None):
        result["failure"] = (
            "the model took none of the inputs that were tried, so some partitions may not be "
            f"warm. Give --shape or --input. {refusal}"
        )
    elif not partitions:
        result["failure"] = "EmberCL runs no node of this model, so there is nothing to warm"
    return result


def main(folder: Path) -> None:
    try:
        result = _start(json.loads((folder / "job.json").read_bytes()), folder / "session.json")
    except Exception as error:
        result = {"error": str(error)}
    (folder / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
