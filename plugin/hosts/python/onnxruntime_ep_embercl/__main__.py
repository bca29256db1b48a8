"""Hands the process over to the `embercl` program inside the package."""

import os
import signal
import sys

from onnxruntime_ep_embercl import _installed_file


def main() -> None:
    program = _installed_file("bin/embercl")
    # Python ignores this signal, and a program inherits that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # For `warm --host onnxruntime`.
    os.environ["EMBERCL_PYTHON"] = os.environ.get("EMBERCL_PYTHON") or sys.executable
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
