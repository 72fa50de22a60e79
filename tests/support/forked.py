"""`yukta` commands forked from a process that has already imported Yukta, which is most of the cost of a start."""

import multiprocessing
import os
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preload"])


class ForkedCommand:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, *, cwd, env, log_file):
        self._process = _CONTEXT.Process(target=_run, args=(arguments, cwd, env, log_file))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def _run(arguments, cwd, env, log_file):
    from yukta.cli.main import main

    with log_file.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["yukta", *arguments]
    main()
