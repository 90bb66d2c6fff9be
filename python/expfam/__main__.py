"""The `expfam` command, with PyArrow to open files."""

import os
import signal
import sys

from . import _core
from ._data import Opener


def main() -> int:
    # As in the native command, Ctrl-C and a closed pipe end the process at once and quietly.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_command([os.fsencode(word) for word in sys.argv[1:]], Opener())


if __name__ == "__main__":
    sys.exit(main())
