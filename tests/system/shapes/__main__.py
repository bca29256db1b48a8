"""Checks that one warm-up serves random shapes with no build, and with an uncached run's bits."""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import sessions
from support.device import print_device
from system.shapes.check import Check
from system.shapes.service import HOSTS
from system.shapes.workloads import WORKLOADS, draw_sizes

FAULTS_SHOWN = 5


def _model(text):
    name, _, path = text.partition("=")
    if name not in WORKLOADS:
        raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(WORKLOADS)}")
    if path and not Path(path).is_file():
        raise argparse.ArgumentTypeError(f"{path} is not a file")
    return name, path


def _parse_arguments():
    parser = argparse.ArgumentParser("python -m system.shapes", description=__doc__)
    add = parser.add_argument
    everything = [(name, "") for name in WORKLOADS]
    add("--models", nargs="+", type=_model, default=everything, metavar="NAME[=FILE]")
    add("--hosts", nargs="+", choices=HOSTS, default=list(HOSTS))
    add("--count", type=int, default=200, help="shapes for each model (default: 200)")
    add("--scale", choices=("full", "small"), default="full", help="small suits a CPU device")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=1, help="pairs of a model and a host to check at once")
    add("--timeout", type=float, default=3000, help="seconds for one process")
    return parser.parse_args()


def _passes(check):
    try:
        faults = check.run()
    except subprocess.TimeoutExpired:
        faults = [f"a process took more than {check.timeout:g} s"]
    for fault in faults[:FAULTS_SHOWN]:
        check.say(fault)
    check.say(f"FAILED with {len(faults)} faults" if faults else "passed")
    return not faults


def main():
    arguments = _parse_arguments()
    print_device(sessions.build_dir() / "bin" / "embercl")
    with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = []
        for name, path in arguments.models:
            workload, folder = WORKLOADS[name], Path(tempfile.mkdtemp(dir=root))
            model = Path(path).absolute() if path else workload.file(folder)
            ranges = getattr(workload, arguments.scale)
            sizes = draw_sizes(ranges, arguments.count, arguments.seed)
            for host in dict.fromkeys(arguments.hosts):
                check = Check(name, model, host, sizes, folder / host, arguments.timeout)
                outcomes.append(pool.submit(_passes, check))
        passed = sum(outcome.result() for outcome in outcomes)
    print(f"{passed} of {len(outcomes)} checks passed, on {arguments.count} shapes each")
    return 0 if passed == len(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
