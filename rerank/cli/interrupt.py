"""Ending promptly on Ctrl-C, whatever the threads and the libraries are busy with."""

import os
import signal
import sys
import threading
import time
from typing import NoReturn

_GRACE = 1.0  # seconds for the main thread to notice, and to clean up


def die() -> NoReturn:
    """End as Ctrl-C ends other programs, so that a shell's loop stops too. No thread is awaited."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)
    os._exit(128 + signal.SIGINT)


def watch() -> None:
    """Python handles signals only between calls, and one call into a library may take long."""
    if os.name != "posix":
        return
    heard, told = os.pipe()
    os.set_blocking(told, False)
    signal.set_wakeup_fd(told)

    def wait() -> None:
        while os.read(heard, 1)[0] != signal.SIGINT:
            pass
        time.sleep(_GRACE)
        if sys.stderr.isatty():
            os.write(sys.stderr.fileno(), b"\x1b[?25h\n")  # the progress line hid the cursor
        os._exit(128 + signal.SIGINT)

    threading.Thread(target=wait, daemon=True).start()
