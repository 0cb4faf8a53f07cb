"""The `routetuner` command."""

import os
import sys

from . import _command


def main() -> None:
    os.execve(_command.LAUNCHER, ["routetuner", *sys.argv[1:]], _command.environment())


if __name__ == "__main__":
    main()
