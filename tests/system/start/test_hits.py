"""What must be a hit, and what must be a miss."""

import dataclasses
import json
import os
import shutil
import subprocess

import pytest

from support import sessions
from system.start import harness

INFO = ("--log-level", "info")


def test_a_warm_start_builds_nothing_and_gives_the_same_bits(start, case, cold, filled):
    warm = start(case, filled, *INFO)
    assert warm.builds == 0
    assert len(warm.events["binary_load"]) == warm.stderr.count("cache hit") == cold.builds
    assert not warm.events["binary_query"]
    assert warm.output.tobytes() == cold.output.tobytes() == start(case, None).output.tobytes()


def test_without_a_directory_nothing_is_written_or_asked_for(start, case, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.chdir(home)
    variables = {"HOME": home, "XDG_CACHE_HOME": home, "CUDA_CACHE_PATH": tmp_path / "cuda"}
    uncached = start(case, None, variables=variables)
    assert len(uncached.events["binary_query"]) == (uncached.builds if uncached.is_on_nvidia else 0)
    assert not list(home.iterdir())


def test_twenty_warm_starts_change_no_file(start, case, filled):
    before = harness.contents(filled)
    assert sum(start(case, filled).builds for _ in range(20)) == 0
    assert harness.contents(filled) == before


def test_another_process_computes_the_same_keys(start, case, filled, cache):
    start(case, cache)
    assert [p.name for p in harness.entries(cache)] == [p.name for p in harness.entries(filled)]


def test_a_moved_model_still_hits(start, case, filled, tmp_path):
    moved = shutil.copy(case.model, tmp_path / "renamed.onnx")
    assert start(dataclasses.replace(case, model=moved), filled).builds == 0


def test_a_directory_name_outside_ascii_hits(start, case, tmp_path):
    cache = tmp_path / "кэш 缓存" / "é"
    assert start(case, cache).builds > 0
    assert start(case, cache).builds == 0


def test_other_weights_hit_and_give_their_own_answer(start, cold, filled, tmp_path):
    other = start(harness.classifier(tmp_path / "other", seed=1), filled)
    assert other.builds == 0
    assert other.output.tobytes() != cold.output.tobytes()


def test_the_same_graph_name_with_other_shapes_is_right(start, case, filled, tmp_path):
    start(harness.classifier(tmp_path / "other", rows=3, width=48, classes=16), filled)
    assert start(case, filled).builds == 0


def test_a_driver_update_misses_and_says_so(start, case, cold, filled):
    updated = start(case, filled, *INFO, driver_version="999.1")
    assert updated.builds == cold.builds
    old_version = cold.report["device"]["driver_version"]
    assert f"built for driver {old_version}, this is 999.1" in updated.stderr
    assert start(case, filled, driver_version="999.1").builds == 0
    assert start(case, filled).builds == 0


def test_an_edit_to_the_kernels_shared_text_misses(start, case, cold, filled, build_dir, tmp_path):
    library = (build_dir / "lib" / "libembercl.so").read_bytes()
    assert b"#define " in library
    for folder in ("bin", "lib"):
        (tmp_path / folder).mkdir()
    (tmp_path / "lib" / "libembercl.so").write_bytes(library.replace(b"#define ", b"#define\t"))
    command = shutil.copy(build_dir / "bin" / "embercl", tmp_path / "bin")
    assert start(case, filled, "--cache-mode", "read_only", command=command).builds == cold.builds


def test_a_locale_with_decimal_commas_hits(start, case, cold, filled, tmp_path):
    letters = "".join(f"<U{code:04X}> /x{code:02x}\n" for code in range(128))
    (tmp_path / "letters").write_text(f"<escape_char> /\nCHARMAP\n{letters}END CHARMAP\n")
    numbers = 'decimal_point ","\nthousands_sep "."\ngrouping 1\n'
    (tmp_path / "numbers").write_text(f"LC_NUMERIC\n{numbers}END LC_NUMERIC\n")
    # It complains of the categories that are left out.
    arguments = ["-c", "-f", tmp_path / "letters", "-i", tmp_path / "numbers", tmp_path / "comma"]
    subprocess.run(["localedef", *arguments], capture_output=True)

    host = {"TEST_COMMA_LOCALE": "1", "LOCPATH": tmp_path, "LC_ALL": "", "LC_NUMERIC": "comma"}
    warm = start(case, filled, host=host)
    assert warm.builds == 0
    assert warm.output.tobytes() == cold.output.tobytes()


def test_require_serves_from_a_seed_and_refuses_a_miss(start, case, filled, cache):
    require = ("--cache-mode", "require")
    assert start(case, cache, *require, "--cache-seed-dirs", filled).builds == 0
    missed = start.begin(case, cache, *require)
    assert missed.wait() == 1
    assert "embercl warm" in missed.stderr
    assert missed.builds == 0
    assert not cache.exists()


def test_read_only_builds_what_is_missing_and_writes_nothing(start, case, cold, filled):
    before = harness.contents(filled)
    missed = start(case, filled, "--cache-mode", "read_only", driver_version="999.1")
    assert missed.builds == cold.builds
    assert harness.contents(filled) == before


def test_refresh_rebuilds_and_replaces(start, case, cold, filled, tmp_path):
    largest = max(harness.entries(filled), key=lambda path: path.stat().st_size)
    (tmp_path / "old").hardlink_to(largest)
    assert start(case, filled, "--cache-mode", "refresh").builds == cold.builds
    assert not largest.samefile(tmp_path / "old")
    assert start(case, filled).builds == 0


def test_the_size_limit_evicts_the_older_drivers_entries(start, case, filled):
    def blocks():
        return sum(-(-path.stat().st_size // 4096) for path in harness.entries(filled))

    limit = blocks() * 3 // 2
    start(case, filled, "--cache-max-size", f"{limit * 4}K", driver_version="999.1")
    assert blocks() <= limit
    assert start(case, filled, driver_version="999.1").builds == 0


def test_two_devices_in_one_process_share_a_directory(command, cache, tmp_path):
    variables = {"POCL_DEVICES": "pthread basic"}
    listed = subprocess.check_output([command, "devices", "--json"], env=os.environ | variables)
    if len(json.loads(listed)["devices"]) < 2 and "EMBERCL_DEVICE" in os.environ:
        pytest.skip("this GPU machine has no second OpenCL device")
    script = """
        import sys
        import numpy as np
        from support.sessions import plugin_session
        model, cache, mode = sys.argv[1:]
        both = [plugin_session(model, device=i, cache_dir=cache, cache_mode=mode) for i in (0, 1)]
        x = np.arange(-32, 32, dtype=np.float32)
        for session in both:
            assert np.array_equal(session.run(None, {"x": x})[0], np.maximum(x, 0))
    """
    model = harness.rectifier(tmp_path).model
    for mode in ("read_write", "require"):
        result = sessions.run_python(script, model, cache, mode, **variables)
        assert result.returncode == 0, result.stderr
    listed = subprocess.check_output([command, "cache", "list", "--json", "--cache-dir", cache])
    assert len({e["device"] for e in json.loads(listed)["entries"] if e["kind"] == "binary"}) == 2
