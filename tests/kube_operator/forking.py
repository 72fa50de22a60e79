"""Runs `yukta-operator` commands one after another, each forked from a process that has already imported it."""

import json
import os
import pwd
import select
import signal
import subprocess
import sys


class Forker:
    """Of its latest command, it is as much of `subprocess.Popen` as the tests use."""

    def __init__(self):
        # Unbuffered, so that `select` sees every line that has not been read.
        command = [sys.executable, "-P", __file__]
        self._parent = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._returncode = 0

    def start(self, arguments, env, log_file):
        assert self.poll() is not None, "the last command still runs"
        self._parent.stdin.write(json.dumps([arguments, env, log_file], default=str).encode() + b"\n")
        self._pid, self._returncode = int(self._parent.stdout.readline()), None
        return self

    def wait(self, timeout_seconds=60):
        if self._returncode is None and select.select([self._parent.stdout], [], [], timeout_seconds)[0]:
            self._returncode = int(self._parent.stdout.readline())
        return self._returncode

    def poll(self):
        return self.wait(0)

    def end(self, number=signal.SIGKILL):
        if self.poll() is None:
            os.kill(self._pid, number)
        return self.wait()

    def close(self):
        self.end()
        self._parent.communicate()


def _serve():
    from yukta_operator import main
    from yukta_operator.reconcilers import scaling, server
    from yukta_operator.resources.conditions import State

    # Tests wait out these periods.
    scaling._POLL_S = 0.2
    server._RESYNC_S |= {State.READY: 2.0, State.RECONCILING: 1.0, State.STALLED: 0.5}
    pwd.getpwuid = {}.__getitem__  # As on OpenShift, the user has no name.

    for line in sys.stdin:
        arguments, env, log_file = json.loads(line)
        if not (pid := os.fork()):
            with open(log_file, "ab") as log:
                for stream in (sys.stdout, sys.stderr):
                    os.dup2(log.fileno(), stream.fileno())
            os.environ.clear()
            os.environ.update(env)
            sys.argv = ["yukta-operator", *arguments]
            sys.exit(main.main())
        print(pid, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
