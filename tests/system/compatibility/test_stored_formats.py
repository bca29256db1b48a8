"""What the first release stored must open in every later one."""

import json
import re

import numpy as np
import pytest

from support import small_models
from support.builder import Builder
from support.layer import events
from system.compatibility import format_1

REQUIRE = ("--cache-dir", "cache", "--cache-mode", "require")


@pytest.mark.parametrize("bundled", [False, True], ids=["program", "bundle"])
def test_a_cache_directory_in_format_1_serves_a_start(
    embercl, device, build_dir, tmp_path, bundled
):
    writer = format_1.Writer(tmp_path / "cache", device["name"])
    given = small_models.vectors("ab")
    run = [embercl.save(small_models.difference()), *embercl.input_flags(given)]
    # Kernels change between releases, so the entry is made for this release's source.
    watched = events.environment(build_dir, tmp_path / "events", sources=tmp_path / "sources")
    embercl("run", *run, env=watched)
    ((source, options),) = events.builds(tmp_path / "sources")
    embercl.error("run", *run, *REQUIRE)

    if bundled:
        bundle = writer.add_program(source + b"\nkernel void another(void) {}\n", options)
        writer.add_member(source, options, bundle)
    else:
        writer.add_program(source, options)
    assert np.array_equal(embercl.outputs(*run, *REQUIRE)[0], given["a"] - given["b"])
    report = embercl.json("cache", "verify", "--cache-dir", "cache")
    assert (len(report["entries"]), report["damaged"]) == (1 + bundled, 0)


def test_a_tuning_file_in_format_1_chooses_the_kernel(embercl, build_dir, tmp_path):
    variables = events.small_gpu(build_dir, tmp_path / "events")
    net = Builder()
    net.output(net.node("MatMul", net.input("x", [40, 16]), np.ones((16, 8), np.float32)))
    path = embercl.save(net.model())
    device = embercl.json("devices", env=variables)["devices"][0]["name"]
    name = re.sub("[^a-z0-9]+", "-", device.lower()).strip("-")
    (tmp_path / "cache").mkdir(mode=0o700)

    for variant in ("fma_64x32x16", "fma_32x32x32"):
        choices = {"gemm f32 batch=1 m=40 n=8 k=16": variant}
        text = json.dumps({"version": 1, "device": device, "choices": choices})
        (tmp_path / "cache" / f"tuning-{name}.json").write_text(text)
        flags = ("--cache-dir", "cache", "--device", "0")
        plan = embercl.json("inspect", path, *flags, env=variables)["plan"]
        assert variant in [launch["variant"] for launch in plan["launches"]]
