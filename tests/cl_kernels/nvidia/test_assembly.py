"""The kernels for sm_80 and sm_90 compile and assemble. No GPU is needed, and none is run.

Clang stands in for the driver's compiler, and NVIDIA's own ptxas checks every instruction. OpenCL's
built-in functions are left unresolved.
"""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

import pytest

from support.manual import ROOT


class BuildError(Exception):
    pass


def output_of(*command, given=""):
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if done.returncode != 0:
        raise BuildError(done.stderr)
    return done.stdout


class Toolchain:
    def __init__(self, build_dir, folder):
        self.helper = build_dir / "bin" / "nvidia_kernels"
        wheel = metadata.distribution("nvidia-cuda-nvcc-cu12")
        self.ptxas = wheel.locate_file("nvidia/cuda_nvcc/bin/ptxas")
        self.folder = folder

    def kernels(self):
        return json.loads(output_of(self.helper, "sources"))

    def compile(self, kernel):
        """The PTX of a source build."""
        ptx = output_of(
            *("clang", "-x", "cl", "-cl-std=CL1.2", "--target=nvptx64-nvidia-cuda", "-march=sm_80"),
            *("-Dasm=__asm__", "-O1", "-S", "-o", "-", "-"),
            given=kernel["text"],
        )
        # Clang 14 knows no sm_90. It passes inline PTX through unread, so only the header differs.
        if kernel["sm"] == 90:
            ptx = re.sub(r"(?m)^\.version .*", ".version 8.4", ptx)
            ptx = re.sub(r"(?m)^\.target sm_80", ".target sm_90", ptx)
        return ptx

    def assemble(self, kernel, ptx, architecture):
        limits = re.findall(r"-cl-nv-(maxrregcount=\d+)", kernel["options"])
        output_of(
            *(self.ptxas, "--compile-only", "--opt-level=1", f"--gpu-name={architecture}"),
            *(f"--{limit}" for limit in limits),
            *("--output-file", self.folder / f"{kernel['name']}.cubin", "-"),
            given=ptx,
        )

    def build(self, kernel):
        """Takes the driver's and the runtime's steps, and returns the PTX that would run."""
        try:
            ptx = self.compile(kernel)
            self.assemble(kernel, ptx, f"sm_{kernel['sm']}")
            if kernel["is_sm_90a"]:
                ptx = output_of(self.helper, "reveal", given=ptx)
                self.assemble(kernel, ptx, "sm_90a")
        except BuildError as error:
            what = "{name} ({graph}, sm_{sm}, {variant})".format(**kernel)
            raise BuildError(f"{what}:\n{error}") from None
        return ptx


@pytest.fixture(scope="module")
def toolchain(build_dir, tmp_path_factory):
    return Toolchain(build_dir, tmp_path_factory.mktemp("cubins"))


@pytest.fixture(scope="module")
def kernels(toolchain):
    return toolchain.kernels()


def instructions_in_cl_files():
    """Those that begin a string or a statement in one, such as "cp.async.wait_group"."""
    text = "".join(file.read_text() for file in (ROOT / "cl_kernels").glob("*.cl"))
    code = re.sub(r"(?m)^\s*//.*", "", text)
    return set(re.findall(r'"([a-z]+(?:\.[\w:]+)+)[ ;]', code))


def test_every_instruction_of_the_cl_files_is_assembled(toolchain, kernels):
    with ThreadPoolExecutor(2) as pool:
        programs = list(pool.map(toolchain.build, kernels))
    assembled = set(re.findall(r"[\w.:]+", re.sub(r"//.*", "", "".join(programs))))
    instructions = instructions_in_cl_files()
    assert "wgmma.fence.sync.aligned" in instructions
    assert instructions - assembled == set(), "add a graph that needs these to nvidia_kernels.cpp"


def test_each_tile_has_a_kernel_of_its_own(kernels):
    # The selector ignores a name that it does not know, and a kernel is listed only once.
    tiles = [kernel for kernel in kernels if kernel["graph"] == "dense"]
    assert len({(kernel["sm"], kernel["variant"]) for kernel in tiles}) == 12
    assert all(kernel["is_sm_90a"] == (kernel["variant"][:3] != "mma") for kernel in tiles)


@pytest.mark.parametrize(
    ("variant", "good", "bad"),
    [
        ("mma_64x64x32x5", "ldmatrix.sync.aligned.m8n8.x4", "ldmatrix.sync.aligned.m8n8.x2"),
        ("wgmma_64x64x64x6", "wgmma.fence.sync.aligned", "wgmma.fence.sync.alined"),
    ],
)
def test_a_bad_line_is_refused_even_behind_a_marker(toolchain, kernels, variant, good, bad):
    kernel = next(kernel for kernel in kernels if kernel["variant"] == variant)
    assert good in kernel["text"]
    with pytest.raises(BuildError, match="ptxas .*error"):
        toolchain.build(kernel | {"text": kernel["text"].replace(good, bad)})
