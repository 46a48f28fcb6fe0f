"""Gives `dsi` what Windows lacks and refuses, on Linux. macOS lacks only a part of that.

Other libraries see the real system, since they choose their ways by its name.
"""

import builtins
import fcntl
import os
import signal
import struct
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

MODULES = "fcntl grp pty pwd resource termios tty"
OF_OS = """O_NONBLOCK fork getloadavg getpgid getuid killpg mkfifo nice posix_fadvise pread pwrite
register_at_fork sched_getaffinity sched_setaffinity setsid statvfs sysconf uname wait4"""
OF_SIGNAL = "SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGUSR1 alarm pause pthread_sigmask setitimer"


def locking(descriptor, action, size):
    """As on Windows, these locks belong to an open file, not to its process."""
    start = os.lseek(descriptor, 0, os.SEEK_CUR)
    try:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi", action, 0, start, size, 0))
    except BlockingIOError:
        raise PermissionError from None


def without(module, names):
    return SimpleNamespace(**{k: v for k, v in vars(module).items() if k not in names.split()})


def refuse_to_move_an_open_file(event, arguments):
    if event not in ("os.remove", "os.rename"):
        return
    *names, folder = arguments[:3] if event == "os.rename" else arguments
    base = Path(f"/proc/self/fd/{folder}" if folder >= 0 else ".")
    paths = [(base / os.fsdecode(name)).resolve() for name in names]
    for link in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            if any(map(link.readlink().is_relative_to, paths)):
                raise PermissionError(f"[WinError 32] {link.readlink()} is being used")


def install():
    """Call it before `dsi` is imported, in a Python started with -X warn_default_encoding."""
    real_import = builtins.__import__
    stand_ins = {
        "msvcrt": SimpleNamespace(locking=locking, LK_NBLCK=fcntl.F_WRLCK, LK_UNLCK=fcntl.F_UNLCK),
        "os": without(os, OF_OS),
        "signal": without(signal, OF_SIGNAL),
    }

    def import_as_on_windows(name, globals=None, locals=None, fromlist=(), level=0):
        if (globals or {}).get("__name__", "").partition(".")[0] == "dsi":
            if name in MODULES.split():
                raise ModuleNotFoundError(f"No module named {name!r}")
            if name in stand_ins:
                return stand_ins[name]
        return real_import(name, globals, locals, fromlist, level)

    builtins.__import__ = import_as_on_windows
    sys.addaudithook(refuse_to_move_an_open_file)
    warnings.filterwarnings("error", category=EncodingWarning, module="dsi")
    sys.stdout.reconfigure(encoding="cp1252")
