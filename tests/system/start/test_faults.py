"""A fault in the cache costs time, and never a result."""

import os
import signal

import pytest

from system.start import harness

DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[:-1],
    "checksum is wrong": lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
}


@pytest.mark.parametrize("fault", DAMAGE)
def test_damaged_entries_are_rebuilt_and_replaced(start, case, cold, filled, fault):
    for entry in harness.entries(filled):
        entry.write_bytes(DAMAGE[fault](entry.read_bytes()))
    mended = start(case, filled, "--log-level", "info")
    assert mended.builds == cold.builds
    assert fault in mended.stderr
    assert start(case, filled).builds == 0


def test_the_loss_of_any_one_entry_is_mended(start, case, filled):
    for entry in harness.entries(filled):
        entry.unlink(missing_ok=True)
        assert start(case, filled).builds <= 1
        assert start(case, filled).builds == 0


def test_binaries_that_the_driver_rejects_are_rebuilt_and_replaced(start, case, cold, filled):
    rejected = start(case, filled, "--log-level", "info", reject_binaries="all")
    assert len(rejected.events["binary_query"]) == cold.builds
    assert rejected.builds == cold.builds * (2 if cold.is_on_nvidia else 1)
    assert "the driver rejects" in rejected.stderr
    assert start(case, filled).builds == 0


@pytest.mark.parametrize("free_bytes", [0, 1000])
def test_a_disk_that_fills_spoils_neither_this_run_nor_the_next(start, case, cache, free_bytes):
    full = start(case, cache, host={"TEST_FULL_DIR": cache, "TEST_FREE_BYTES": str(free_bytes)})
    assert len(full.warnings) == 1
    assert "No space left" in full.warnings[0]
    assert not list(cache.rglob("*.embercl-part"))
    assert "unusable" not in start(case, cache, "--log-level", "info").stderr
    assert start(case, cache).builds == 0


def test_a_directory_that_cannot_be_created_gives_one_warning(start, case):
    cache = case.model / "cache"
    (warning,) = start(case, cache).warnings
    assert str(cache) in warning


def test_a_directory_that_cannot_be_written_gives_one_warning(start, case, cache):
    cache.mkdir()
    # Permissions do not stop root, but a file in place of the temporary folder does.
    (cache / "embercl-v1.tmp").touch()
    cache.chmod(0o500)
    assert len(start(case, cache).warnings) == 1
    assert not harness.entries(cache)
    cache.chmod(0o700)


def test_a_directory_that_anyone_can_write_is_not_trusted(start, case, filled):
    filled.chmod(0o777)
    distrustful = start(case, filled)
    drafts = distrustful.builds if distrustful.is_on_nvidia else 0
    assert len(distrustful.events["binary_load"]) == drafts
    (warning,) = distrustful.warnings
    assert "any user can write" in warning


def test_a_failed_build_is_an_error_and_poisons_nothing(start, case, cache):
    failed = start.begin(case, cache, fail_build="1+")
    assert failed.wait() == 1
    assert "made to fail" in failed.stderr
    start(case, cache)
    assert start(case, cache).builds == 0


@pytest.mark.parametrize("fate", ["stopped", "killed"])
def test_others_go_on_when_a_builder_is(start, case, cold, cache, fate):
    builder = start.begin(case, cache, stop_at_build=1)
    stop = os.waitid(os.P_PID, builder.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    assert stop.si_code == os.CLD_STOPPED
    others = [start.begin(case, cache) for _ in range(3)]
    if fate == "killed":
        builder.process.kill()
    assert sum(other.finish().builds for other in others) <= 2 * cold.builds
    if fate == "stopped":
        builder.process.send_signal(signal.SIGCONT)
        builder.finish()
    assert start(case, cache).builds == 0
