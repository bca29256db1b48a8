"""`embercl warm`, `cache` and `tune`."""

import json
from pathlib import Path

import numpy as np

from support.builder import Builder
from support.layer import events

CACHE = ["--cache-dir", "cache"]


def test_a_warmed_cache_serves_each_shape_and_can_be_looked_after(embercl, adder, tmp_path):
    report = embercl.json("warm", adder, *CACHE, "--shape", "x=1x4", "--shape", "x=9x4")
    assert [inputs[1]["shape"] for inputs in report["input_sets"]] == [[1, 4], [9, 4]]
    built = report["programs"]["built"]
    assert built > 0
    x = np.ones((9, 4), np.float32)
    run = ["run", adder, *embercl.input_flags({"x": x, "y": x}), *CACHE, "--cache-mode", "require"]
    assert embercl.json(*run)["programs"]["built"] == 0
    assert "0 programs built" in embercl("warm", adder, *CACHE).stdout

    entries = embercl.json("cache", "list", *CACHE)["entries"]
    assert len(entries) == embercl.json("cache", "stats", *CACHE)["entries"] >= built
    key = entries[0]["key"]
    assert key[:12] in embercl("cache", "list", *CACHE).stdout
    assert "Entries" in embercl("cache", "stats", *CACHE).stdout
    assert f"{len(entries)} of {len(entries)}" in embercl("cache", "verify", *CACHE).stdout

    (entry,) = (tmp_path / "cache").rglob(f"*{key[4:]}*")
    contents = entry.read_bytes()
    entry.chmod(0o600)
    entry.write_bytes(contents[:-1] + bytes([contents[-1] ^ 1]))
    verdict = embercl("cache", "verify", *CACHE, status=1)
    assert key in verdict.stdout
    assert "prune" in verdict.stderr
    assert "Removed 1 entry " in embercl("cache", "prune", *CACHE).stdout
    assert embercl.json("cache", "clear", *CACHE)["removed_entries"] == len(entries) - 1
    assert "require" in embercl.error(*run)


def test_warm_fails_when_the_cache_keeps_nothing(embercl, adder):
    for flags in (["--cache-dir", "adder.onnx/cache"], [*CACHE, "--cache-max-size", "1K"]):
        assert "did not keep the programs" in embercl.error("warm", adder, *flags)


def test_tune_stores_its_choices_and_a_later_load_follows_them(embercl, build_dir, tmp_path):
    # A CPU has one kernel for each problem. A small GPU has a few.
    variables = events.small_gpu(build_dir, tmp_path / "events")
    model = Builder()
    model.output(model.node("MatMul", model.input("x", [40, 16]), np.ones((16, 8), np.float32)))
    path = embercl.save(model.model())
    report = embercl.json("tune", path, *CACHE, env=variables)
    (tuning,) = report["tunings"]
    (problem,) = tuning["problems"]
    assert [entry["error"] for entry in problem["candidates"] if entry.get("error")] == []
    stored = json.loads((tmp_path / Path(report["file"])).read_text())
    assert stored["choices"] == {problem["problem"]: problem["chosen"]}

    profile = embercl.json("profile", path, *CACHE, "--cache-mode", "require", env=variables)
    assert problem["chosen"] in [launch["variant"] for launch in profile["launches"]]
