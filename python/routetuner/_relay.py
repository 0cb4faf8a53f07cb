"""The program that the command runs as a metric. It passes each call to the interpreter that has the function.

Its arguments are the metric's name, a file with its source for the receipt to record, and then the call's own.
"""

import json
import os
import signal
import socket
import sys


def main() -> None:
    name, _, *call = sys.argv[1:]
    if "ROUTETUNER_METRIC_FOLDER" not in os.environ:
        sys.exit("it is a Python function. Give it again as metric= to routetuner.tune or routetuner.check")
    request = {"key": os.environ["ROUTETUNER_METRIC_KEY"], "metric": name, "call": call}
    try:
        # A socket's whole path may be too long for its address.
        os.chdir(os.environ["ROUTETUNER_METRIC_FOLDER"])
        with socket.socket(socket.AF_UNIX) as channel:
            channel.connect("socket")
            channel.sendall(json.dumps(request).encode() + b"\n")
            answer = channel.makefile().readline()
    except OSError:
        answer = ""
    if not answer:
        # The interpreter was interrupted or killed, which is no fault of an engine. The job ends this process.
        signal.pause()
    sys.exit(json.loads(answer)["error"])


if __name__ == "__main__":
    main()
