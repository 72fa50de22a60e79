import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import uvloop

from tests.support.nodes import FakeAttempt, new_environment, process, result, until
from yukta.nodes.subprocesses import memory
from yukta.worker.isolation.pool import ProcessPool
from yukta.workflow import limits
from yukta.workflow.protocol import NodeError, Output

MODULE = "tests.worker.isolated_nodes"
ROOM_MIB = 300

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
    # Its successor is a hook in conftest.py, which would reach beyond this file.
    pytest.mark.filterwarnings('ignore:Overriding the "event_loop_policy" fixture'),
]


@pytest.fixture
def event_loop_policy():
    return uvloop.EventLoopPolicy()


@pytest.fixture
async def new_pool():
    assert isinstance(asyncio.get_running_loop(), uvloop.Loop)
    pools = []

    def new_pool(capacity=2, max_memory_bytes=None, module=MODULE):
        pools.append(ProcessPool([module], capacity, max_memory_bytes, new_environment()))
        return pools[-1]

    yield new_pool
    for pool in pools:
        await pool.close()


@pytest.fixture
def pool(new_pool):
    return new_pool()


@pytest.fixture
def small_pool(new_pool):
    return new_pool(max_memory_bytes=int((memory.own_bytes() + ROOM_MIB * 2**20) / 0.9))


def call(pool, type_name, payload=None):
    return result(pool.processor(type_name, b"{}"), payload)


async def begin(pool, type_name, payload=None):
    """The task, and the process ids that the node logs first."""
    attempt = FakeAttempt()
    task = asyncio.create_task(process(pool.processor(type_name, b"{}"), payload, attempt))
    await until(lambda: attempt.lines)
    return task, [int(pid) for pid in attempt.lines[0][1].split()]


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


async def test_the_context_is_as_on_a_server(pool):
    attempt = FakeAttempt()
    outputs = await pool.processor("CONTEXT", b'{"size":3}').process(b'"in"', attempt)
    assert list(outputs) == [Output(b'["in",{"size":3},"shop","message-1",2,7]', "left", {"added": 1})]
    assert attempt.lines == [("INFO", "main"), ("WARN", "thread")]


async def test_payloads_cross_whole_whatever_is_printed(pool):
    assert await call(pool, "ECHO", "é" * 400_000) == "é" * 400_000
    assert await process(pool.processor("ECHO", b"{}"), None) == []


async def test_an_error_is_logged_and_keeps_the_process(pool):
    pid, attempt = await call(pool, "PID"), FakeAttempt()
    with pytest.raises(NodeError, match=r"^RAISE raised ValueError: no good$"):
        await process(pool.processor("RAISE", b"{}"), None, attempt)
    [(level, trace)] = attempt.lines
    assert level == "ERROR"
    assert "isolated_nodes.py" in trace
    assert "functions.py" not in trace
    with pytest.raises(NodeError, match="output is not JSON"):
        await call(pool, "NOT_JSON")
    assert await call(pool, "PID") == pid != os.getpid()


async def test_no_more_processes_than_the_capacity(pool):
    assert len(set(await asyncio.gather(*(call(pool, "PID") for _ in range(20))))) == 2


async def test_a_generator_waits_until_its_output_is_sent(pool, tmp_path):
    attempt, step = FakeAttempt(), tmp_path / "step"
    attempt.room.clear()
    task = asyncio.create_task(process(pool.processor("STEPS", b"{}"), str(step), attempt))
    await until(lambda: attempt.emitted)
    await call(pool, "PID")  # A whole process starts meanwhile.
    assert step.read_text() == "0"
    attempt.room.set()
    assert await task == [("default", 0), ("default", 1), ("default", 2)]


async def test_an_ended_attempt_cannot_write_to_the_next_log(pool):
    await call(pool, "KEEP_CONTEXT")
    attempt = FakeAttempt()
    assert await process(pool.processor("KEEP_CONTEXT", b"{}"), None, attempt) == [("default", 2)]
    assert attempt.lines == []


async def test_a_log_flood_fails_the_attempt(pool):
    class Bounded(FakeAttempt):
        def log(self, line, level="INFO"):
            assert len(line) <= limits.MAX_LINE_CHARS
            if len(self.lines) == 100:
                raise NodeError(limits.FLOODED)
            super().log(line, level)

    pid = await call(pool, "PID")
    with pytest.raises(NodeError, match="flooded"):
        await process(pool.processor("FLOOD", b"{}"), None, Bounded())
    assert not alive(pid)


@pytest.mark.parametrize("part", ["payload", "metadata"])
async def test_an_oversized_output_fails_the_attempt(pool, part):
    with pytest.raises(NodeError, match="max-message allows 1048576"):
        await call(pool, "LARGE", part)
    assert await call(pool, "ECHO", 1) == 1


async def test_cancelling_kills_the_process_group(pool):
    task, (child, program) = await begin(pool, "HANG")
    while task.cancel():
        await asyncio.sleep(0)
    assert task.cancelled()
    assert not Path(f"/proc/{child}").exists()
    await until(lambda: not alive(program))


async def test_cancelling_while_the_process_starts(new_pool):
    pool = new_pool(capacity=1)
    for turns in range(1, 8):
        task = asyncio.create_task(call(pool, "HANG"))
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
    assert await call(pool, "ECHO", 1) == 1


@pytest.mark.parametrize(
    ("how", "cause"), [("exit", "exited with code 3"), ("segfault", "SIGSEGV"), ("kill", "SIGKILL")]
)
async def test_a_death_fails_the_attempt_with_its_cause(pool, how, cause):
    await call(pool, "PID")
    attempt = FakeAttempt()
    with pytest.raises(NodeError, match=cause):
        await process(pool.processor("DIE", b"{}"), how, attempt)
    assert attempt.lines == [("INFO", "last words")]
    assert await call(pool, "ECHO", 1) == 1


@pytest.mark.parametrize("noticed", [True, False])
async def test_a_process_that_died_idle_is_replaced(pool, noticed):
    pid = await call(pool, "PID")
    os.kill(pid, signal.SIGKILL)
    if noticed:
        await until(lambda: not Path(f"/proc/{pid}").exists())
    assert await call(pool, "PID") != pid


async def test_a_module_that_does_not_load_is_named(new_pool):
    with pytest.raises(NodeError, match=r"cannot start: .*no_such_module"):
        await call(new_pool(module="no_such_module"), "PID")


async def test_closing_ends_busy_and_idle_processes(pool):
    task, (busy, _) = await begin(pool, "HANG")
    idle = await call(pool, "PID")
    await pool.close()
    assert not alive(busy)
    assert not alive(idle)
    with pytest.raises(NodeError, match="stopping"):
        await task


WORKER = f"""
import uvloop
from tests.support.nodes import FakeAttempt, new_environment
from yukta.worker.isolation.pool import ProcessPool

attempt = FakeAttempt()
attempt.log = lambda line, level: print(line, flush=True)
uvloop.run(ProcessPool(["{MODULE}"], 1, None, new_environment()).run("HANG", b"{{}}", b"null", attempt))
"""


async def test_processes_miss_the_workers_signals_but_die_with_it():
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", WORKER], cwd=root, stdout=subprocess.PIPE) as worker:
        try:
            child, program = map(int, worker.stdout.readline().split())
            assert os.getsid(child) == os.getpgid(child) == child
        finally:
            worker.kill()
    await until(lambda: not alive(child) and not alive(program))


async def test_one_sudden_allocation_is_refused(small_pool):
    with pytest.raises(NodeError, match=r"out of memory: yukta.workers.max-memory is \d+ MiB"):
        await call(small_pool, "ALLOCATE", 2 * ROOM_MIB)
    pid = await call(small_pool, "PID")
    assert Path(f"/proc/{pid}/oom_score_adj").read_text() == "1000\n"


async def test_near_the_limit_only_the_largest_is_killed(small_pool, tmp_path):
    bystander, [pid] = await begin(small_pool, "WAIT", str(tmp_path / "go"))
    with pytest.raises(NodeError, match="out of memory"):
        await call(small_pool, "HOLD_IN_PROGRAMS", ROOM_MIB // 2)
    (tmp_path / "go").touch()
    assert await bystander == [("default", pid)]


async def test_an_idle_process_gives_way_to_a_busy_one(small_pool, tmp_path):
    first, _ = await begin(small_pool, "WAIT", str(tmp_path / "go"))
    hoarder = await call(small_pool, "HOLD", ROOM_MIB // 2)
    (tmp_path / "go").touch()
    await first
    holder = await call(small_pool, "HOLD", ROOM_MIB // 2)
    second, _ = await begin(small_pool, "WAIT", str(tmp_path / "again"))
    await until(lambda: not alive(hoarder))
    (tmp_path / "again").touch()
    assert await second == [("default", holder)]


@pytest.mark.parametrize(
    ("membership", "files", "limit"),
    [
        ("0::/", {"memory.max": "1000"}, 1000),
        ("0::/", {"memory.max": "max"}, None),
        ("0::/pod/box", {"pod/memory.max": "500", "pod/box/memory.max": "max"}, 500),
        ("4:memory:/unseen/box\n0::/", {"memory/memory.limit_in_bytes": "700"}, 700),
        ("4:memory:/", {"memory/memory.limit_in_bytes": "9223372036854771712"}, None),
        ("", {}, None),
    ],
)
def test_the_containers_limit(tmp_path, membership, files, limit):
    for name, text in {"cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text and f"{text}\n")
    container = memory.find_container(tmp_path / "cgroup", tmp_path)
    assert (container and container.limit_bytes) == limit
