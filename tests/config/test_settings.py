import logging
from datetime import timedelta
from pathlib import Path

import pytest

from yukta.config.loading import load_settings, variable_name
from yukta.config.logs import TextFormatter
from yukta.contracts.errors import BadInput
from yukta.contracts.limits import Limits
from yukta.contracts.setting_keys import setting_keys, settings_from_keys

FILES = {
    "nested.yaml": """
yukta:
  ha:
  execution:
    max-concurrent: 3
    sessions: [{sessionId: shop, max-concurrent: 2}]
  limits.max-body: 2KB
yukta.api-keys: [{name: shop, key: hunter2, role: operator, sessions: [shop, bar]}]
""",
    "flat.properties": """
# a comment
yukta.execution.max-concurrent = 3
yukta.execution.sessions=[{"sessionId": "shop", "maxConcurrent": 2}]
yukta.limits.max-body=2048
yukta.api-keys[0].name=shop
yukta.api-keys[0].key=hunter2
yukta.api-keys[0].role=OPERATOR
yukta.api-keys[0].sessions=shop, bar
""",
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_settings(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    settings = load_settings(tmp_path / name, {}, [])
    limits = {"maxConcurrent": 3, "sessions": [{"sessionId": "shop", "maxConcurrent": 2}]}
    assert settings.execution.limits() == Limits.model_validate(limits)
    assert settings.limits.max_body == 2048
    assert [(key.name, key.role, key.sessions) for key in settings.api_keys] == [("shop", "OPERATOR", ("shop", "bar"))]
    assert "hunter2" not in repr(settings)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.yaml",
            "---\r\nyukta:\r\n  limits.max-body: 1 MiB\r\n  execution: {onLimit: reject}\r\n  restart.auto-resume: on",
        ),
        (
            "a.JSON",
            '{"yukta.limits.max-body": "1Mi", "yukta.execution.on-limit": "Reject", "yukta.restart.autoResume": true,}',
        ),
        (
            "a.properties",
            "yukta.limits.max-body\xa0=\xa01024kb\r\nyukta.execution.on-limit: reject\r\nyukta.restart.auto-resume=yes",
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_windows_saves_them(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    settings = load_settings(tmp_path / name, {}, [])
    assert (settings.limits.max_body, settings.execution.on_limit, settings.restart.auto_resume) == (
        2**20,
        "REJECT",
        True,
    )


@pytest.mark.parametrize("name", ["a.yaml", "a.json", "a.properties"])
def test_an_empty_file_sets_nothing_and_says_so(tmp_path, name, caplog):
    (tmp_path / name).touch()
    assert load_settings(tmp_path / name, {}, []) == load_settings(None, {}, [])
    assert f"{name} sets nothing" in caplog.text


def test_an_empty_file_name_is_named():
    with pytest.raises(BadInput, match="--config: expected a file's name"):
        load_settings(Path(""), {}, [])


@pytest.mark.parametrize(
    ("name", "content", "place", "cause"),
    [
        ("a.yaml", "yukta.execution.timeout: 5 min", "yukta.execution.timeout", "30s, 5m"),
        ("a.yaml", "yukta.execution.timeout: 5M", "yukta.execution.timeout", "30s, 5m"),
        ("a.yaml", "yukta.limits.max-body: 5M", "yukta.limits.max-body", "4MB or 4Mi"),
        ("a.yaml", "yukta.execution.max-concurrent: off", "yukta.execution.max-concurrent", "0 means no limit"),
        ("a.yaml", "yukta.api-keys: [{key-file: a, keyFile: b}]", "yukta.api-keys[0].key-file", "given twice"),
        ("a.yaml", "yukta.api-key: “hunter2”", "a.yaml:1:16", "curly quotes"),
        ("a.properties", '\nyukta.api-key="hunter2"', "line 2", "remove the quotes"),
        ("a.properties", "yukta.api-keys[0].keyFile=a\nyukta.api-keys[0].key-file=b", "[0].key-file", "given twice"),
    ],
)
def test_a_wrong_file_is_named_with_the_place_and_the_cause(tmp_path, name, content, place, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(BadInput) as caught:
        load_settings(tmp_path / name, {}, [])
    assert all(part in str(caught.value) for part in (name, place, cause)), caught.value
    assert "hunter2" not in str(caught.value)


def test_flags_beat_variables_which_beat_the_file(tmp_path):
    (tmp_path / "a.yaml").write_text("yukta: {ha.lease: 1s, workers.lease: 1s, stop.drain-timeout: 1s}")
    variables = {"YUKTA_HA_LEASE": "2s", "YUKTA_WORKERS_LEASE": "2s", "YUKTA_SOMETHING_ELSE": "left alone"}
    settings = load_settings(tmp_path / "a.yaml", variables, ["yukta.ha.lease=3s"])
    found = (settings.ha.lease, settings.workers.lease, settings.stop.drain_timeout)
    assert found == tuple(timedelta(seconds=seconds) for seconds in (3, 2, 1))


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("yukta.execution.max-concurent=1", "did you mean yukta.execution.max-concurrent?"),
        ("yukta.max-concurrent=1", "did you mean yukta.execution.max-concurrent?"),
        ("yukta.execution.max-concurrent=-1", "yukta.execution.max-concurrent (from the command line)"),
        ("yukta.execution.timeout=30", "'30' is not a duration"),
        ("yukta.limits.max-body=lots", "'lots' is not a size"),
        ("yukta.ha.lease=0", "at least 1s"),
        ("yukta.api-key=", "it is empty"),
        ("yukta.api-key=sha256:abc", "64 hexadecimal digits"),
        ("yukta.api-key", "expected -D key=value"),
        ('yukta.api-keys=[{"name": "a", "role": "ADMIN"}]', "either key or key-file"),
        ("yukta.api-keys=nonsense", "expected a JSON list"),
        ("yukta.server.tls.cert-file=a.pem", "both cert-file and key-file"),
    ],
)
def test_a_wrong_flag_is_named(definition, message):
    with pytest.raises(BadInput) as caught:
        load_settings(None, {}, [definition])
    assert message in str(caught.value)


def test_a_wrong_variable_is_named_and_its_secret_is_not():
    with pytest.raises(BadInput, match="from YUKTA_DATABASE_URL") as caught:
        load_settings(None, {"YUKTA_DATABASE_URL": "mysql://me:hunter2@db/yukta"}, [])
    assert "hunter2" not in str(caught.value)


def test_a_setting_given_twice_in_a_file_is_refused(tmp_path):
    with pytest.raises(BadInput, match="given twice"):
        settings_from_keys({"yukta.ha.lease": "2s", "yukta": {"ha": {"lease": "3s"}}})
    (tmp_path / "a.properties").write_text("yukta.ha.lease=2s\n\nyukta.ha.lease=3s\n")
    with pytest.raises(BadInput, match="line 3"):
        load_settings(tmp_path / "a.properties", {}, [])


def test_a_file_of_other_keys_is_refused_after_the_first_few():
    with pytest.raises(BadInput) as caught:
        settings_from_keys({f"spring.key{number}": 1 for number in range(1000)})
    assert len(caught.value.problems) == 20


def test_every_setting_has_its_own_variable():
    assert len({variable_name(key) for key in setting_keys()}) == len(setting_keys())


def test_text_cannot_forge_a_log_line():
    line = TextFormatter().format(logging.makeLogRecord({"msg": "a\nb\x1b[2J"}))
    assert line.endswith("a\\x0ab\\x1b[2J")
