"""A bad value stops a k6 script with a message that names it."""

import pytest

from tests.load.support import k6, session_file
from tests.support.ports import free_port
from tests.support.server import chain


@pytest.mark.parametrize(
    ("test", "name", "value", "message"),
    [
        ("load", "RATE", "fast", "RATE=fast: expected starts a second"),
        ("load", "RAMP", "-5s", "RAMP=-5s: expected a duration"),
        ("load", "HOLD", "10", "HOLD=10: expected a duration"),
        ("soak", "DURATION", "0", "DURATION=0: expected a duration from 1s"),
        ("perf", "VUS", "1.5", "VUS=1.5: expected a whole number"),
        ("perf", "PAYLOAD", "{", "PAYLOAD={: expected JSON"),
        ("perf", "BASE_URL", "127.0.0.1", "BASE_URL=127.0.0.1: expected a URL"),
        ("perf", "API_KEY", "two\nlines", "API_KEY=...: expected one line"),
        ("perf", "WORKFLOWS", "maper", "WORKFLOWS=maper: expected a session file or one of passthrough, mapper"),
        ("perf", "WORKFLOWS", "absent.json", "WORKFLOWS=absent.json: cannot read it"),
        ("perf", "WORKFLOWS", "mine.json#other", "the file's workflows are only"),
        ("perf", "WORKFLOWS", "mine.yaml", "use perf/run.sh"),
        ("perf", "RATE", "1", "Cannot begin: GET /actuator/metrics/yukta.tracker.dropped?tag=type:state: no answer"),
    ],
)
async def test_it_is_named(tmp_path, test, name, value, message):
    session_file(tmp_path, only=chain())
    result = await k6(test, f"http://127.0.0.1:{free_port()}", tmp_path, **{name: value})
    assert result.code != 0
    assert message in result.output
