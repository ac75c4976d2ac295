"""Windows's job objects, which hold a process and everything that it starts."""

import ctypes
import sys
import weakref
from ctypes import wintypes

assert sys.platform == "win32"  # A type checker for another system stops here.

_EXTENDED_LIMITS = 9
_KILL_ON_CLOSE = 0x2000  # So the job ends with the app, however that ends.
_SET_QUOTA_TERMINATE_AND_RESUME = 0x100 | 0x1 | 0x800

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE
_native = ctypes.WinDLL("ntdll")


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class Job:
    """Takes in a process that was started suspended, so that no child is missed, and resumes it."""

    def __init__(self, pid: int) -> None:
        self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        # At exit a transport first gives its agent time to leave; then the system closes this.
        weakref.finalize(self, _kernel.CloseHandle, self._handle).atexit = False
        limits = _Limits(flags=_KILL_ON_CLOSE)
        setting = _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
        _checked(_kernel.SetInformationJobObject(self._handle, *setting))
        opened = _kernel.OpenProcess(_SET_QUOTA_TERMINATE_AND_RESUME, False, pid)
        process = wintypes.HANDLE(_checked(opened))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))
            # `subprocess` closes the handle of the thread, which `ResumeThread` would need.
            if status := _native.NtResumeProcess(process):
                raise ctypes.WinError(_native.RtlNtStatusToDosError(status))
        finally:
            _kernel.CloseHandle(process)

    def end(self) -> None:
        _kernel.TerminateJobObject(self._handle, 1)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
