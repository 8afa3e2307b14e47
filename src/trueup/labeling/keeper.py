"""Runs a server for as long as standard input stays open: `keeper.py LOCK COMMAND...`.

The system closes that pipe however the parent ends, even by `kill -9`, so no server is left behind.
The server's output goes to standard output, without the tokens of invite links.
"""

import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from filelock import FileLock


def keep(lock: str, command: list[str]) -> int:
    with FileLock(lock, timeout=2):
        server = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        # Exit after the server does, so that the lock is free only once the port is.
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        threading.Thread(target=_stop_at_end_of_input, args=[server], daemon=True).start()
        for line in server.stdout or ():
            with suppress(OSError):  # keep the server running on a full disk
                os.write(1, re.sub(rb"(token(=|%3D))[\w-]+", rb"\1...", line))
        return server.wait()


def _stop_at_end_of_input(server: "subprocess.Popen[bytes]") -> None:
    os.read(0, 1)
    if sys.platform == "win32":
        server.kill()
    else:
        os.killpg(os.getpid(), signal.SIGTERM)  # with whatever a wrapper script started


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1], sys.argv[2:]))
