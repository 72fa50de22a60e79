import sys

import pytest

from yukta.config.documents import MAX_FILE_BYTES, read_document
from yukta.contracts.errors import BadInput


def alias_bomb(seed):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    return "\n".join([f"a0: &a0 {seed}", *levels]).encode()


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("bom.yaml", b"\xef\xbb\xbfa: 1\r\n# note\r\nb: |\r\n  x\r\n  y\r\n", {"a": 1, "b": "x\ny\n"}),
        ("utf16.json", '{"a": "é"}'.encode("utf-16"), {"a": "é"}),
        ("comments.json", b'// top\n{"url": "http://a/*b*/", /* c */ "n": 1}', {"url": "http://a/*b*/", "n": 1}),
        ("nested.json", b'{"a": {"a": "{"}, "b": [{"a": 1}, {"a": 2}]}', {"a": {"a": "{"}, "b": [{"a": 1}, {"a": 2}]}),
        ("words.yaml", b"[off, no, 2026-01-02, 1:30, 007, 0x10]", ["off", "no", "2026-01-02", "1:30", "007", "0x10"]),
        (
            "values.yaml",
            b"[true, ~, 1e3, -2, '3', 123456789012345678901]",
            [True, None, 1000.0, -2, "3", 123456789012345678901],
        ),
        ("keys.yaml", b"200: a\non: b\ntrue: c", {"200": "a", "on": "b", "true": "c"}),
        ("merge.yaml", b"a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}}),
        ("markers.yaml", b"---\na: 1\n---\n", {"a": 1}),
        ("null.yaml", b"null", None),
        ("commas.json", b'{"a": [1, ",]",], // last\n\t"b": {"c": 1e3,},\n}', {"a": [1, ",]"], "b": {"c": 1000.0}}),
        ("prose.yaml", "- 5\xa0km\n- “a” or “b”\n- '“a”'\n- '\xa0'".encode(), ["5\xa0km", "“a” or “b”", "“a”", "\xa0"]),
    ],
)
def test_files_are_read_as_people_mean_them(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    assert read_document(tmp_path / name) == expected


REFUSED = {
    "repeat.yaml": (b"a: 1\nb: 2\na: 3", ":3:1: the key 'a' is repeated"),
    "repeat.json": (b'{"a": 1,\n/* x\n */ "\\u0061": 2}', ":3:5: the key 'a' is repeated"),
    "empty.yaml": (b"---\n# nothing\n", "it is empty"),
    "empty.json": (b"\xef\xbb\xbf\r\n", "it is empty"),
    "commas.json": (b"[\n1,,]", ":2:4" if sys.version_info < (3, 13) else ":2:2"),
    "comma.json": (b"[,]", ":1:2"),
    "tab.yaml": (b"a:\n\tb: 1", ":2:1: YAML takes no tab"),
    "fence.yaml": (b"```yaml\na: 1\n```", "remove the ``` lines"),
    "curly.json": ("{\n“a”: 1}".encode(), "on line 2, there are curly quotes"),
    "curly.yaml": ("a: 1\nb: “shop”".encode(), ":2:4: there are curly quotes"),
    "indent.yaml": ("a:\n\xa0\xa0b: 1".encode(), ":2:1: there is a no-break"),
    "colon.yaml": ("a:\xa01\nb: 2".encode(), "on line 1, there is a no-break"),
    "last-colon.yaml": ("a:\n  b:\xa01".encode(), ":2:3: there is a no-break"),
    "dash.yaml": ("a:\n  -\xa0b".encode(), ":2:3: there is a no-break"),
    "unseen.yaml": ("a: shop\u200b".encode(), ":1:4: there is a no-break or invisible space"),
    "joined.yaml": ("a: 1\n\ufeffb: 2".encode(), ":2:1: there is a no-break or invisible space"),
    "indent.json": ('{\n\xa0"a": 1}'.encode(), "on line 2, there is a no-break"),
    "unmarked-utf16.json": ("{}".encode("utf-16-le"), "save it as UTF-8"),
    "latin1.yaml": (b"a: 1\nb: \xe9", ":2:4: it is not UTF-8"),
    "bell.yaml": (b"a: 1\nb: \a", ":2:4: it contains a control character"),
    "two.yaml": (b"a: 1\n---\nb: 2", ":3:1: a second document"),
    "tag.yaml": (b"a: !!binary aGk=", ":1:4: the tag"),
    "template.yaml": (b"a: {{payload.name}}", ":1:5: a key must be text"),
    "huge.yaml": (b"a: 1e999", ":1:4: '1e999' is not a number"),
    "nan.json": (b'["NaN",\nNaN]', ":2:1: 'NaN' is not a number"),
    "huge.json": (b"[1.5,\n-1e999]", ":2:2: '1e999' is not a number"),
    "surrogate.json": (b'["\\ud800"]', "lone surrogate"),
    "itself.yaml": (b"&a [*a]", "contains itself"),
    "deep.yaml": (b"[" * 5000 + b"]" * 5000, "deeper than 100"),
    "deep.json": (b"[" * 101 + b"]" * 101, "deeper than 100"),
    "wide-aliases.yaml": (alias_bomb("x" * 10_000), "expands to more than"),
    "many-aliases.yaml": (alias_bomb("[]"), "expands to more than"),
    "large.json": (b" " * (MAX_FILE_BYTES + 1), "larger than"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name):
    content, cause = REFUSED[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput) as caught:
        read_document(tmp_path / name)
    assert name in str(caught.value)
    assert cause in str(caught.value)


def test_what_is_no_file_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"absent\.yaml: cannot read it"):
        read_document(tmp_path / "absent.yaml")
    with pytest.raises(BadInput, match="not a regular file"):
        read_document(tmp_path)


TYPED = """
sessionId: s
workflows:
  w:
    nodes:
      - {type: PROCESS_EXECUTOR, config: {command: [a, 3.10, 1e3, +5, True, ~, 7, 0.5], env: {V: .50}, timeout: 1.50}}
      - {type: HTTP_REQUEST, config: {headers: {V: 1.10}, body: {v: 1.10}}}
      - {type: HTTP_REQUEST, config: {headers: {content-type: application/x-www-form-urlencoded}, body: {v: 1.10}}}
      - {type: MINE, config: {command: [3.10]}}
"""


def test_a_value_that_becomes_text_keeps_its_spelling(tmp_path):
    (tmp_path / "s.yaml").write_text(TYPED)
    program, json_call, form_call, own = (
        node["config"] for node in read_document(tmp_path / "s.yaml")["workflows"]["w"]["nodes"]
    )
    assert program == {"command": ["a", "3.10", "1e3", "+5", "True", "~", 7, 0.5], "env": {"V": ".50"}, "timeout": 1.5}
    assert json_call == {"headers": {"V": "1.10"}, "body": {"v": 1.1}}
    assert (form_call["body"], own) == ({"v": "1.10"}, {"command": [3.1]})

    (tmp_path / "w.json").write_text('{"nodes": [{"type": "PROCESS_EXECUTOR", "config": {"command": ["a", 3.10]}}]}')
    assert read_document(tmp_path / "w.json")["nodes"][0]["config"]["command"] == ["a", "3.10"]
