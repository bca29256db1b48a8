"""Writes a cache directory in format 1 from docs/cache.md alone, with no code of the plugin's.

It stands for the releases that wrote this format, so it must never follow a change in the plugin.
"""

import ctypes
import struct
from ctypes import byref, c_char_p, c_size_t, c_void_p

import xxhash

from support.application import Application

PLATFORM_NAME, PLATFORM_VERSION = 0x0902, 0x0901
DEVICE_NAME, DEVICE_VENDOR, DRIVER_VERSION, DEVICE_VERSION = 0x102B, 0x102C, 0x102D, 0x102F
PROGRAM_BINARY_SIZES, PROGRAM_BINARIES = 0x1165, 0x1166


def digest(*fields):
    joined = b"".join(struct.pack("<Q", len(field)) + field for field in fields)
    return xxhash.xxh3_128_hexdigest(joined).encode()


def entry(key, kind, payload):
    fields = (kind, b"a name", b"a device", payload)
    body = int(key, 16).to_bytes(16, "little") + struct.pack("<4Q", *map(len, fields))
    body += b"".join(fields)
    checksum = xxhash.xxh3_128_intdigest(body).to_bytes(16, "little")
    return b"EMBERCL\0" + struct.pack("<I", 1) + checksum + body


class Writer(Application):
    def __init__(self, folder, device_name):
        super().__init__(device_name)
        self.folder = folder
        folder.mkdir(mode=0o700)
        self.identity = digest(
            *(self.text("Platform", self.platform, n) for n in (PLATFORM_NAME, PLATFORM_VERSION)),
            *(
                self.text("Device", self.device, name)
                for name in (DEVICE_VENDOR, DEVICE_NAME, DEVICE_VERSION, DRIVER_VERSION)
            ),
            b"",
        )

    def add_program(self, source, options):
        """Builds it and stores it, with no launch covered. Returns its code."""
        code = digest(source, options, b"opencl_c")
        self._put(code, b"binary", b"\0" + source + b"\0" + self._binary(source, options))
        return code

    def add_member(self, source, options, bundle):
        self._put(digest(source, options, b"opencl_c"), b"member", bundle)

    def _put(self, code, kind, payload):
        key = digest(b"1", code, self.identity, kind)
        path = self.folder / f"{key.decode()}.embercl"
        path.write_bytes(entry(key, kind, payload))
        path.chmod(0o600)

    def _binary(self, source, options):
        program = self.new("ProgramWithSource", self.context, 1, byref(c_char_p(source)), None)
        assert self.cl.clBuildProgram(program, 0, None, options, None, None) == 0
        size, word = c_size_t(), c_size_t(8)
        assert self.cl.clGetProgramInfo(program, PROGRAM_BINARY_SIZES, word, byref(size), None) == 0
        binary = ctypes.create_string_buffer(size.value)
        place = c_void_p(ctypes.addressof(binary))
        assert self.cl.clGetProgramInfo(program, PROGRAM_BINARIES, word, byref(place), None) == 0
        return binary.raw
