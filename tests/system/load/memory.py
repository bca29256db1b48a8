"""What a process under the test layer holds."""

import ctypes
import gc
import os
from pathlib import Path

from support.layer import events


class HeapFigures(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = [(name, ctypes.c_size_t) for name in names.split()]


def heap_bytes():
    """What the process has allocated and not freed. A CPU device's buffers are not on the heap."""
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapFigures
    figures = mallinfo2()
    return figures.uordblks + figures.hblkhd


def status_bytes(field):
    """Such as VmRSS, the resident memory, or VmSize, the address space in use."""
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def device_bytes():
    seen = events.read_settled(os.environ["CL_TEST_LOG"])
    return sum(seen["buffer"]) - sum(seen["buffer_freed"])


def held_by_system():
    """The numbers of open files and of threads."""
    return [len(list(Path("/proc/self", kind).iterdir())) for kind in ("fd", "task")]


def assert_flat(work, warm_up, count, bytes_each):
    """Over `count` calls of work(i), the heap grows by less than `bytes_each` a call."""
    for i in range(warm_up):
        work(i)
    heap, device, held = heap_bytes(), device_bytes(), held_by_system()
    for i in range(count):
        work(i)
    growth = heap_bytes() - heap
    print(f"the heap grew by {growth} bytes over {count} calls")
    assert growth < count * bytes_each
    assert device_bytes() <= device
    assert all(now <= before for now, before in zip(held_by_system(), held, strict=True))
