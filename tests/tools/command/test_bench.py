"""`embercl bench`, and the inputs that it makes up."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest
from onnx import TensorProto

from support.builder import Builder

QUICK = ["--only", "steady", "--runs", 1]


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def test_each_start_has_the_caches_that_its_name_says(embercl, adder, tmp_path):
    """The user's own caches are full, and must neither help a start nor change."""
    own, scratch = tmp_path / "own", tmp_path / "scratch"
    scratch.mkdir()
    embercl("warm", adder, "--shape", "x=2x4", "--cache-dir", own)
    before = snapshot(own)
    env = {"EMBERCL_CACHE_DIR": own, "EMBERCL_CACHE_SEED_DIRS": own, "TMPDIR": scratch}
    report = embercl.json("bench", adder, "--shape", "x=2x4", "--runs", 3, env=env)

    starts = report["starts"]
    counts = {k: (s["programs"]["built"], s["programs"]["loaded"]) for k, s in starts.items()}
    assert counts == {
        "uncached": (1, 0),
        "cold": (1, 0),
        "warm": (0, 1),
        "warm_driver_cache": (0, 1),
    }
    for start in starts.values():
        seconds = start["seconds"]
        assert 0 < seconds["compile"] + seconds["first_run"] <= seconds["total"]
    assert report["same_bits"]
    assert report["cache_bytes"] > 0
    assert report["steady"]["with_copies"]["runs"] == 3
    assert snapshot(own) == before
    assert list(scratch.iterdir()) == []


def test_repeated_starts_report_their_median(embercl, tmp_path):
    model = Builder()
    model.output(model.node("Shape", model.input("x", [4])), None, TensorProto.INT64)
    arguments = ["bench", embercl.save(model.model()), "--only", "starts"]
    report = embercl.json(*arguments, "--starts", 3)
    assert "steady" not in report
    for start in report["starts"].values():
        assert len(set(start["samples"])) == 3
        assert start["seconds"]["total"] == np.median(start["samples"])

    text = embercl(*arguments).stdout
    for part in [report["device"]["name"], "x=4", "uncached", "cold", "driver's cache full"]:
        assert part in text


def test_steady_runs_alone_with_throughput(embercl, adder, tmp_path):
    arguments = ["bench", adder, "--only", "steady", "--runs", 5, "--requests", 2]
    report = embercl.json(*arguments, "--shape", "y=7x4", "--cache-dir", "unused")
    assert "starts" not in report
    assert [entry["shape"] for entry in report["inputs"]] == [[7, 4], [7, 4]]
    steady = report["steady"]
    for times in (steady["with_copies"], steady["without_copies"]):
        assert 0 < times["min"] <= times["median"] <= times["max"]
    assert steady["throughput"]["runs"] == 6
    assert steady["throughput"]["runs_per_second"] > 0
    assert not (tmp_path / "unused").exists()

    result = embercl(*arguments)
    assert "without host copies" in result.stdout
    assert "with 2 requests" in result.stdout
    assert 'taking "x" as 1x4' in result.stderr


def test_generated_integers_are_valid_indices_and_given_inputs_are_used(embercl):
    model = Builder()
    indices = model.input("ids", [64], TensorProto.INT64)
    model.output(model.node("Gather", np.ones((2, 3), np.float32), indices))
    path = embercl.save(model.model())
    embercl("bench", path, *QUICK)
    flags = embercl.input_flags({"ids": np.full(64, 2)})
    assert "Gather" in embercl.error("bench", path, *QUICK, *flags)


def test_shapes_that_cannot_be_settled_are_refused(embercl, adder):
    flags = embercl.input_flags({"x": np.ones((2, 4), np.float32)})
    assert "disagree" in embercl.error("bench", adder, *flags, "--shape", "x=3x4", status=2)
    assert "nope" in embercl.error("bench", adder, "--shape", "nope=3x4")
    model = Builder()
    model.output(model.node("Relu", model.input("x", None)))
    assert "--shape x=" in embercl.error("bench", embercl.save(model.model()), status=2)


def test_a_stopped_bench_leaves_no_temporary_files(command, adder, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    arguments = [command, "bench", adder, "--starts", "1000"]
    with subprocess.Popen(arguments, env={**os.environ, "TMPDIR": str(scratch)}) as process:
        deadline = time.monotonic() + 60
        while not list(scratch.glob("*/uncached-0")) and time.monotonic() < deadline:
            time.sleep(0.02)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("seed", [{}, pytest.param({"seed": 1.0}, marks=pytest.mark.slow)])
def test_only_numbers_without_a_seed_may_differ_between_starts(embercl, seed):
    builder = Builder()
    builder.output(builder.node("RandomUniformLike", builder.input("x", [4]), **seed))
    report = embercl.json("bench", embercl.save(builder.model()), "--only", "starts")
    assert report["same_bits"] == bool(seed)
