"""Compares the plugin with ONNX Runtime's CPU provider on random graphs.

From the root of the repository:
PYTHONPATH=tests python -m system.random_graphs --count 5000 --jobs 16
"""

import argparse
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import onnx

from support import sessions
from support.device import print_device
from system.random_graphs.comparison import BOUNDS, find_faults
from system.random_graphs.draft import SCALES
from system.random_graphs.generator import generate


def parse_arguments():
    parser = argparse.ArgumentParser(prog="random_graphs", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many graphs")
    parser.add_argument("--batch", type=int, default=10, help="how many graphs in one model")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument("--seconds", type=float, help="start no further model after this time")
    parser.add_argument("--scale", choices=SCALES, default="small", help="of the tensors")
    parser.add_argument("--precision", choices=BOUNDS, default="f32")
    parser.add_argument("--optimize", action="store_true", help="let ONNX Runtime rewrite graphs")
    parser.add_argument("--show", action="store_true", help="print the graphs and run nothing")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    seeds = range(arguments.first, arguments.first + arguments.count)
    if arguments.show:
        print(onnx.printer.to_text(generate(seeds, arguments.scale).model))
        return 0

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    print_device(sessions.build_dir() / "bin" / "embercl")
    batches = [seeds[i : i + arguments.batch] for i in range(0, len(seeds), arguments.batch)]
    start = time.monotonic()
    compared = failed = 0
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
        options = (arguments.scale, arguments.precision, arguments.optimize)
        futures = [pool.submit(find_faults, batch, *options) for batch in batches]
        for batch, future in zip(batches, futures, strict=True):
            if future.cancelled():
                break
            if crash := future.exception():
                print(f"A process died at or soon after seed {batch[0]}: {crash}")
                return 1
            for fault in future.result():
                print(fault, flush=True)
                failed += 1
            compared += len(batch)
            if arguments.seconds and time.monotonic() - start > arguments.seconds:
                for later in reversed(futures):
                    later.cancel()
    seconds = time.monotonic() - start
    print(f"{compared} of {len(seeds)} graphs compared in {seconds:.0f} s: {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
