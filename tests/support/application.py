"""OpenCL through ctypes."""

import ctypes
import os
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy as np

DEVICE_NAME = 0x102B


def _handles(function, *arguments):
    handles = (c_void_p * 64)()
    function(*arguments, len(handles), handles, None)
    return [c_void_p(handle) for handle in handles if handle]


class Application:
    """An OpenCL context on the device of this name, as another program has it."""

    def __init__(self, device_name):
        self.cl = ctypes.CDLL("libOpenCL.so.1")
        any_type = c_uint64(2**32 - 1)
        self.platform, self.device = next(
            (platform, device)
            for platform in _handles(self.cl.clGetPlatformIDs)
            for device in _handles(self.cl.clGetDeviceIDs, platform, any_type)
            if self.text("Device", device, DEVICE_NAME).decode().strip() == device_name
        )
        os.environ.update(os.environ)  # Mends what a loader may have cut short, for later tests.
        self.context = self.new("Context", None, 1, byref(self.device), None, None)
        self.queue = self.new("CommandQueue", self.context, self.device, c_uint64(0))

    def text(self, kind, handle, name):
        text = ctypes.create_string_buffer(1024)
        assert getattr(self.cl, f"clGet{kind}Info")(handle, name, c_size_t(1024), text, None) == 0
        return text.value

    def new(self, kind, *arguments):
        function = getattr(self.cl, f"clCreate{kind}")
        function.restype = c_void_p
        handle = function(*arguments, None)
        assert handle
        return c_void_p(handle)

    def buffer(self, array):
        copy_host_pointer = c_uint64(1 << 5)
        size, data = c_size_t(array.nbytes), c_void_p(array.ctypes.data)
        return self.new("Buffer", self.context, copy_host_pointer, size, data)

    def buffer_on(self, array):
        """Uses the array's own memory, which must outlive it."""
        use_host_pointer = c_uint64(1 << 3)
        size, data = c_size_t(array.nbytes), c_void_p(array.ctypes.data)
        return self.new("Buffer", self.context, use_host_pointer, size, data)

    def sub_buffer(self, buffer, start, size):
        region_type = 0x1220
        return self.new("SubBuffer", buffer, c_uint64(0), region_type, (c_size_t * 2)(start, size))

    def read(self, buffer, shape):
        array = np.empty(shape, np.float32)
        span = c_size_t(0), c_size_t(array.nbytes), c_void_p(array.ctypes.data)
        assert self.cl.clEnqueueReadBuffer(self.queue, buffer, 1, *span, 0, None, None) == 0
        return array
