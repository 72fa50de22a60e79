import pytest

from tests.support.nodes import build, process, result
from yukta.contracts.errors import BadInput
from yukta.expressions.cel import Expression
from yukta.expressions.handlebars import rendering
from yukta.expressions.templates import Template
from yukta.workflow.protocol import NodeError

PAYLOAD = {"name": "A<b>", "n": 2, "price": 1.5, "none": None, "items": [{"id": 1}, {"id": 2}], "size": 9}


async def evaluate(environment, source, payload=PAYLOAD, mode="PROJECTION"):
    return (await result(build(environment, "MAPPER", {"mode": mode, "mapping": {"v": source}}), payload))["v"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("'Hello, ' + payload.name", "Hello, A<b>"),
        ("double(payload.n) * payload.price", 3.0),
        ("payload.n > payload.price", True),
        ("payload['n'] + payload.size", 11),
        ("payload.size()", 6),
        ("payload.size ()", 6),
        ("'n' in payload && has(payload.name) && !has(payload.missing)", True),
        ("payload.items.map(payload, payload.id)", [1, 2]),
        ("payload.name.upperAscii()", "A<B>"),
        ("metadata.sessionId + '/' + metadata['workflowId']", "shop/w"),
        ("payload.none", None),
        ("payload", PAYLOAD),
        ("{'a': [1, 'x', null, true]}", {"a": [1, "x", None, True]}),
        ("timestamp('2020-01-01T00:00:00Z') + duration('1h')", "2020-01-01T01:00:00Z"),
        ("duration('100s')", "100s"),
        ("b'hi'", "aGk="),
        ("payload.map(k, k)", ["items", "n", "name", "none", "price", "size"]),
        ("[payload].map(r, r.filter(keys, keys != 'n'))", [["items", "name", "none", "price", "size"]]),
        ("{'z': type(1), 'b': b'\\xff', 'm': duration('1s'), 'a': null}.map(k, k)", ["a", "b", "m", "z"]),
        ("{'a': 0, 10: 0, true: 0, 9: 0, 1: 0}.map(k, k)", [True, 1, 9, 10, "a"]),
        ("{3u: 0, 1u: 0, 2u: 0}.map(k, k + 1u)", [2, 3, 4]),
        ("[[3, 1, 2]][0].map(n, n)", [3, 1, 2]),
        ("size(" + "[1].map(a, " * 12 + "a" + ")" * 13, 1),
        (True, True),
        (3, 3),
    ],
)
async def test_expressions(environment, source, expected):
    assert await evaluate(environment, source) == expected


@pytest.mark.parametrize(
    ("source", "payload", "message"),
    [
        ("payload.n * payload.name", PAYLOAD, r"mapping\.v: .*overload"),
        ("payload.name + payload.n", PAYLOAD, r"string\(x\)"),
        ("payload.missing", PAYLOAD, r'"missing".*has\('),
        ("[payload.missing]", PAYLOAD, '"missing"'),
        ("payload.name", None, "not an object"),
        ("1 / (payload.n - 2)", PAYLOAD, "divide by zero"),
        ("1.0 / 0.0", PAYLOAD, "not JSON"),
        ("payload.n + 1", {"n": 2**70}, "out of range"),
        ("payload.role == 'admin'", {"role": "admin\0x"}, "NUL"),
        ("'admin' in payload", {"admin\0x": 1}, "NUL"),
        ("payload.map(x, payload.map(y, x)).size()", list(range(200)), "10,000 times"),
        ("payload.l.map(x, payload.s)", {"l": [0] * 2000, "s": "x" * 2000}, "max-message"),
    ],
)
async def test_an_expression_that_fails_says_why(environment, source, payload, message):
    with pytest.raises(NodeError, match=message):
        await evaluate(environment, source, payload)


@pytest.mark.parametrize(
    ("source", "message"),
    [("1 +", "Syntax"), ("hello", "needs quotes"), ("1 + 'a'", r"string\(x\)"), ("1" * 10_001, "at most")],
    ids=["syntax", "name", "types", "length"],
)
def test_an_expression_that_does_not_compile_is_refused(environment, source, message):
    with pytest.raises(BadInput, match=rf"nodes\[it\]\.config\.mapping\.v: .*{message}"):
        build(environment, "MAPPER", {"mapping": {"v": source}})


async def test_sorting_the_keys_takes_none_of_the_turns(environment):
    keys = [str(number) for number in range(9990)]
    assert await evaluate(environment, "payload.map(k, k)", dict.fromkeys(keys)) == sorted(keys)


@pytest.mark.parametrize("count", [0, 1, 100, 101, 201, 450])
def test_loops_build_whole_lists_in_order(count):
    def value(source):
        return Expression(source, 2**20).evaluate({"payload": list(range(count))})

    assert value("payload.map(n, [n])") == [[n] for n in range(count)]
    assert value("payload.filter(n, n % 3 > 0).map(n, n > 5, -n)") == [-n for n in range(6, count) if n % 3]
    assert value("[1, 2].map(k, payload.map(n, n * k))") == [[n * k for n in range(count)] for k in (1, 2)]
    assert value("payload.exists_one(n, n == 100)") == (count > 100)
    if count > 150:
        with pytest.raises(NodeError, match="divide by zero"):
            value("payload.map(n, 1 / (n - 150))")


async def test_fields_that_an_expression_does_not_name_are_not_converted(environment):
    assert await evaluate(environment, "payload.n + 1", {"n": 1, "big": 2**70, "text": "\0"}) == 2


async def test_fields_keep_their_written_order_and_copied_values_stay_whole(environment):
    mapper = build(environment, "MAPPER", {"mapping": {"z": "1", "m.y": "2", "a": "payload.o", "m.b": "3"}})
    mapped = await result(mapper, {"o": {"z": 2**70, "a": "\0"}})
    assert repr(mapped) == repr({"z": 1, "m": {"y": 2, "b": 3}, "a": {"z": 2**70, "a": "\0"}})


async def test_keeping_the_original_merges_and_every_field_sees_the_input(environment):
    mapping = {"before": "payload.user", "user.age": "payload.user.age + 1", "after": "payload.user.age"}
    mapper = build(environment, "MAPPER", {"mapping": mapping, "dropOriginal": False})
    assert await result(mapper, {"user": {"age": 1, "id": 9}}) == {
        "user": {"age": 2, "id": 9},
        "before": {"age": 1, "id": 9},
        "after": 1,
    }
    with pytest.raises(NodeError, match="object"):
        await result(mapper, [1])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{payload.name}} of {{metadata.sessionId}}", "A<b> of shop"),
        ("{{name}}{{payload.missing}}", "A<b>"),
        ("{{#each payload.items}}{{id}}{{#unless @last}},{{/unless}}{{/each}}", "1,2"),
        ("{{payload.items}} {{payload.items.[0]}}", '[{"id":1},{"id":2}] {"id":1}'),
        ("{{json payload.items}}", '[{"id": 1}, {"id": 2}]'),
        ("{{#if (gt payload.n 1)}}many{{else}}one{{/if}}", "many"),
        ("{{payload.name.__class__}}", ""),
    ],
)
async def test_templates(environment, source, expected):
    assert await evaluate(environment, source, mode="TEMPLATE") == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{#each l}}{{#each @root.l}}{{/each}}{{/each}}", "steps"),
        ("{{#l}}{{#with @root}}{{#l}}{{/l}}{{/with}}{{/l}}", "steps"),
        ("{{#each l}}{{@root.s}}{{/each}}", "size"),
    ],
)
def test_templates_are_bounded(monkeypatch, source, message):
    monkeypatch.setattr(rendering, "MAX_STEPS", 5000)
    with pytest.raises(NodeError, match=message):
        Template(source, 2**20).evaluate({"payload": {"l": [1] * 200, "s": "x" * 10_000}, "metadata": None})


def test_a_broken_template_is_refused(environment):
    with pytest.raises(BadInput, match="does not compile"):
        build(environment, "MAPPER", {"mode": "TEMPLATE", "mapping": {"v": "{{#if x}}"}})


async def test_filter_passes_drops_or_diverts(environment):
    dropping = build(environment, "FILTER", {"condition": "payload > 1"})
    diverting = build(environment, "FILTER", {"condition": "payload > 1", "discardPort": "small"})
    assert await process(dropping, 2) == await process(diverting, 2) == [("default", 2)]
    assert await process(dropping, 1) == []
    assert await process(diverting, 1) == [("small", 1)]


async def test_a_condition_must_be_boolean(environment):
    with pytest.raises(BadInput, match="true or false"):
        build(environment, "FILTER", {"condition": "1 + 1"})
    with pytest.raises(NodeError, match="true or false"):
        await process(build(environment, "FILTER", {"condition": "payload"}), "yes")
