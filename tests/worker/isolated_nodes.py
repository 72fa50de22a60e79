"""Plain functions that behave well and badly, for child processes to run."""

import ctypes
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from yukta import node

MIB = 2**20
kept = []


@node("PID")
def pid(payload, ctx):
    return os.getpid()


@node("ECHO")
def echo(payload, ctx):
    print("noise on stdout")
    return payload


@node("CONTEXT")
def context(payload, ctx):
    ctx.log("main")
    thread = threading.Thread(target=ctx.log, args=("thread", "warn"))
    thread.start()
    thread.join()
    seen = [payload, ctx.config, ctx.metadata["sessionId"], ctx.message_id, ctx.attempt, ctx.epoch]
    return ctx.output(seen, port="left", metadata={"added": 1})


@node("RAISE")
def fail(payload, ctx):
    raise ValueError("no good")


@node("NOT_JSON")
def not_json(payload, ctx):
    return {1}


@node("STEPS")
def steps(payload, ctx):
    for step in range(3):
        Path(payload).write_text(str(step))
        yield step


@node("KEEP_CONTEXT")
def keep_context(payload, ctx):
    for earlier in kept:
        earlier.log("late")
    kept.append(ctx)
    return len(kept)


@node("FLOOD")
def flood(payload, ctx):
    while True:
        ctx.log("x" * 20_000)


@node("LARGE")
def large(payload, ctx):
    text = "x" * 3 * MIB
    return text if payload == "payload" else ctx.output(1, metadata={"text": text})


@node("HANG")
def hang(payload, ctx):
    program = subprocess.Popen(["sleep", "60"])
    ctx.log(f"{os.getpid()} {program.pid}")
    ctypes.PyDLL(None).sleep(60)  # Holds the interpreter's lock.


@node("WAIT")
def wait(payload, ctx):
    ctx.log(os.getpid())
    while not Path(payload).exists():
        time.sleep(0.005)
    return os.getpid()


@node("DIE")
def die(payload, ctx):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if os.fork() == 0:  # Keeps the channel open.
        time.sleep(60)
        os._exit(0)
    ctx.log("last words")
    if payload == "exit":
        os._exit(3)
    if payload == "segfault":
        ctypes.string_at(0)
    os.kill(os.getpid(), signal.SIGKILL)


@node("ALLOCATE")
def allocate(payload, ctx):
    return len(bytes(payload * MIB))


@node("HOLD")
def hold(payload, ctx):
    kept.append(b"x" * payload * MIB)
    return os.getpid()


@node("HOLD_IN_PROGRAMS")
def hold_in_programs(payload, ctx):
    code = f"import time; held = b'x' * {payload * MIB}; time.sleep(60)"
    for program in [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]:
        program.wait()
