"""Spreads the comparison over processes, and outlives any that crash."""

import collections
import multiprocessing
import time
from multiprocessing.connection import wait

from system.random_graphs.comparison import Outcome, compare


def _serve(pipe, options):
    while (seeds := pipe.recv()) is not None:
        for outcome in compare(seeds, options):
            pipe.send(outcome)


class Worker:
    def __init__(self, options):
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, options), daemon=True)
        self.process.start()
        theirs.close()
        self.batch = []
        self.owed = []  # The seeds of the batch that have no outcome yet.

    def give(self, seeds):
        self.batch, self.owed = seeds, list(seeds)
        self.pipe.send(seeds)

    def stop(self):
        if self.owed:
            self.process.kill()
        else:
            self.pipe.send(None)


def _after_crash(worker, waiting):
    """Counts the crash against the first graph without an outcome, and retries the rest alone."""
    worker.process.join()
    fault = f"the process died with status {worker.process.exitcode}"
    if len(worker.batch) > 1:
        fault += f" among the seeds {worker.batch[0]} to {worker.batch[-1]}"
    waiting.extendleft([seed] for seed in worker.owed[:0:-1])
    return Outcome(worker.owed[0], fault)


def compare_in_processes(batches, options, jobs, seconds=None):
    """Yields each Outcome as it comes. After `seconds`, drops the graphs that have none yet."""
    deadline = None if seconds is None else time.monotonic() + seconds
    waiting = collections.deque(batches)
    workers = []
    try:
        while waiting or any(worker.owed for worker in workers):
            workers += [Worker(options) for _ in range(min(jobs - len(workers), len(waiting)))]
            for worker in workers:
                if waiting and not worker.owed:
                    worker.give(waiting.popleft())
            busy = {worker.pipe: worker for worker in workers if worker.owed}
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                seeds = sorted(worker.owed[0] for worker in busy.values())
                print(f"Stopped at the time limit, with the seeds {seeds} under way", flush=True)
                return
            for pipe in wait(list(busy), left):
                try:
                    outcome = pipe.recv()
                    busy[pipe].owed.remove(outcome.seed)
                except (EOFError, ConnectionError):
                    workers.remove(busy[pipe])
                    outcome = _after_crash(busy[pipe], waiting)
                yield outcome
    finally:
        for worker in workers:
            worker.stop()
        for worker in workers:
            worker.process.join()
