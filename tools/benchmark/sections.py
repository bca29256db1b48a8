"""The comparisons. Each records what it measures at once, and goes on after a failure."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import worker
from .cases import Case, Record
from .drivers import empty_driver_cache
from .peers import Peer
from .results import (
    EMBERCL,
    EMPTY_PROGRAM,
    F32_BOUND,
    OPENVINO,
    PEER_BOUND,
    PYTORCH,
    Results,
    error_bound,
)
from .runtimes import embercl


def _attempt(function: Callable[..., Record], *arguments: object) -> Record:
    try:
        return function(*arguments)
    except Exception as error:
        return worker.describe_failure(error)


def _size(folder: str) -> int:
    return sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())


@dataclass
class Sections:
    command: embercl.Command
    peers: Sequence[Peer]
    on_gpu: bool
    results: Results
    on_row: Callable[[Record], None]

    def _record(self, section: str, case: Case, runtime: str, record: Record) -> None:
        self.results.add(section, case, runtime, record)
        self.on_row(self.results.rows[-1])

    def _measure_embercl(self, case: Case, vendor_paths: bool, figure: str) -> Record:
        record = _attempt(embercl.measure, self.command, case, vendor_paths)
        return {"milliseconds": record[figure], **record} if figure in record else record

    def pytorch(self, cases: Sequence[Case]) -> None:
        """Latency with tensors on the device. PyTorch is imported once for each model."""
        environment, timeout = self.command.environment, self.command.timeout
        for model in dict.fromkeys(case.model for case in cases):
            group = [case for case in cases if case.model == model]
            function = "runtimes.pytorch:measure"
            records = worker.call(function, group, environment, timeout, on_gpu=self.on_gpu)
            for case, theirs in zip(group, records, strict=True):
                self._record("pytorch", case, PYTORCH, theirs)
            for case, theirs in zip(group, records, strict=True):
                ours = self._measure_embercl(case, True, "on_device_milliseconds")
                self._record("pytorch", case, EMBERCL, {**ours, "bound": error_bound(case, theirs)})

    def opencl(self, cases: Sequence[Case]) -> None:
        """Latency in f32 with host copies, on portable kernels alone."""
        environment, timeout = self.command.environment, self.command.timeout
        for case in cases:
            ours = self._measure_embercl(case, False, "with_copies_milliseconds")
            self._record("opencl", case, EMBERCL, {**ours, "bound": F32_BOUND})
            for peer in self.peers:
                theirs = peer.call("measure", case, environment, timeout, on_gpu=self.on_gpu)
                self._record("opencl", case, peer.title, {**theirs, "bound": PEER_BOUND})

    def start(self, cases: Sequence[Case], rounds: int) -> None:
        """Time to the first output. Runtimes take turns, so that drift touches them alike."""
        for _ in range(rounds):
            for case in cases:
                self._start_empty_program(case)
                self._start_embercl(case, "uncached", None)
                with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
                    for mode in ("cold", "warm"):
                        self._start_embercl(case, mode, ours)
                        self._start_openvino(case, mode, theirs)

    def _start_empty_program(self, case: Case) -> None:
        device, timeout = self.results.device, self.command.timeout
        with empty_driver_cache(self.command.environment) as clean:
            (record,) = worker.call("runtimes.empty:start", [None], clean, timeout, device=device)
        self._record("start", case, EMPTY_PROGRAM, {"mode": "", **record})

    def _start_embercl(self, case: Case, mode: str, cache_dir: str | None) -> None:
        with empty_driver_cache(self.command.environment) as clean:
            command = replace(self.command, environment=clean)
            record = _attempt(embercl.start, command, case, cache_dir)
        if cache_dir:
            record["cache_bytes"] = _size(cache_dir)
        self._record("start", case, EMBERCL, {"mode": mode, **record, "bound": F32_BOUND})

    def _start_openvino(self, case: Case, mode: str, cache_dir: str) -> None:
        peer = next((peer for peer in self.peers if peer.title == OPENVINO), None)
        if peer is None:
            return
        with empty_driver_cache(self.command.environment) as clean:
            timeout = self.command.timeout
            record = peer.call(
                "start", case, clean, timeout, on_gpu=self.on_gpu, cache_dir=cache_dir
            )
        record["cache_bytes"] = _size(cache_dir)
        self._record("start", case, OPENVINO, {"mode": mode, **record, "bound": PEER_BOUND})
