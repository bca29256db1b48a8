"""OpenCL through ctypes."""

import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy as np


class Application:
    """An OpenCL context on the first device of the first platform, as another program has it."""

    def __init__(self):
        self.cl = ctypes.CDLL("libOpenCL.so.1")
        self.platform, self.device = c_void_p(), c_void_p()
        assert self.cl.clGetPlatformIDs(1, byref(self.platform), None) == 0
        any_type = c_uint64(2**32 - 1)
        assert self.cl.clGetDeviceIDs(self.platform, any_type, 1, byref(self.device), None) == 0
        self.context = self.new("Context", None, 1, byref(self.device), None, None)
        self.queue = self.new("CommandQueue", self.context, self.device, c_uint64(0))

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

    def read(self, buffer, shape):
        array = np.empty(shape, np.float32)
        span = c_size_t(0), c_size_t(array.nbytes), c_void_p(array.ctypes.data)
        assert self.cl.clEnqueueReadBuffer(self.queue, buffer, 1, *span, 0, None, None) == 0
        return array
