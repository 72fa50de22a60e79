"""The Handlebars language."""

import re

import pytest

from yukta.expressions.templates import Template
from yukta.workflow.protocol import NodeError

PAYLOAD = {
    "x": "top",
    "items": [{"x": "a", "tags": ["p", "q"], "trim": "GT"}, {"x": "b", "tags": []}],
    "user": {"x": "inner", "length": 7},
    "default": "chosen",
    "zero": 0,
    "holes": [None, "é😀"],
    "numbers": [2.0, 0.00005, 1.5e-7, 1e21, 1e20, -0.0],
    "first name": "Ada",
    "2nd": "second",
}

AS_IN_HANDLEBARS = [
    ("{{items.length}} {{x.length}} {{user.length}} {{holes.[1].length}} {{x.[0]}}", "2 3 7 3 t"),
    ("{{#if items.[1].tags.length}}some{{else}}none{{/if}} {{lookup items 'length'}}", "none 2"),
    ("{{#each items}}{{#if x}}{{../x}}{{/if}}{{/each}}", "toptop"),
    ("{{#if x}}[{{../x}}]{{/if}}", "[]"),
    (
        "{{#each items}}{{#each tags}}{{#unless @last}}{{../x}}{{../../x}}{{/unless}}"
        "{{else}}{{../x}}{{/each}}{{/each}}",
        "atoptop",
    ),
    ("{{#each items}}{{#each tags}}{{#if this}}{{@../index}}{{@key}} {{/if}}{{/each}}{{/each}}", "00 01 "),
    ("{{#each items as |item i|}}{{#with ../user as |u|}}{{i}}{{item.x}}{{u.x}}{{/with}}{{/each}}", "0ainner1binner"),
    ("{{#each holes}}[{{this}}{{x}}]{{/each}}", "[][é😀]"),
    (
        "{{default}} {{#each items}}[{{trim}}]{{/each}} {{#default}}{{.}}{{/default}}[{{json}}]",
        "chosen [GT][] chosen[]",
    ),
    ("{{#with zero}}{{.}}{{/with}}{{#zero}}!{{/zero}}{{#if zero includeZero=true}}y{{/if}}{{#if zero}}n{{/if}}", "0!y"),
    ("{{#each numbers}}{{.}} {{/each}}", "2 0.00005 1.5e-7 1e+21 100000000000000000000 0 "),
    ('{{[first name]}} {{"first name"}} {{2nd}} {{#user}}{{./x}} {{this/x}}{{/user}}', "Ada Ada second inner inner"),
    ("{{^nothing}}no{{else}}yes{{/nothing}} {{#if nothing}}1{{else with user}}{{x}}{{else}}3{{/if}}", "no inner"),
    ("List:\n  {{#each items}}\n  - {{x}}\n  {{/each}}\nEnd", "List:\n  - a\n  - b\nEnd"),
    ("{{#if zero}}\r\na\r\n{{else if x}}\r\nb\r\n{{else}}\r\nc\r\n{{/if}}\r\n", "b\r\n"),
    ("a\n  {{! note }}\n{{!-- }} --}}\nb {{#if x}}\nc{{/if}}\n", "a\nb \nc\n"),
    ("a {{~#each items~}} {{x}} {{~/each~}} b {{~{x}~}} c", "aabbtopc"),
    ("{{#each items}} {{x}} {{~/each}}", " a b"),
    (r"\{{x}} \\{{x}} \\\{{x}}", r"{{x}} \top \\top"),
]
OUR_OWN = [
    ('{"n":{{zero}}} {{items.0.tags.1}} {{items.[-1].x}}', '{"n":0} q b'),
    ('{{join items.0.tags "\\n"}} {{join numbers}}', "p\nq 2,0.00005,1.5e-7,1e+21,100000000000000000000,0"),
    ("{{#each items.0.tags}}{{uppercase}}{{/each}} {{{{raw}}}}{{x}}{{{{/raw}}}}", "PQ {{x}}"),
    ("{{default nothing default}} {{truncate (trim ' abc ') 2}} {{lowercase 'AB'}}", "chosen ab ab"),
    (
        "{{and x zero}} {{or zero x}} {{not user}} {{eq 2 numbers.0}} {{ne 1 2}} {{lt x 1}}",
        "0 top false true true false",
    ),
]


def render(template):
    return template.evaluate({"payload": PAYLOAD, "metadata": {}})


@pytest.mark.parametrize(("source", "expected"), AS_IN_HANDLEBARS + OUR_OWN)
def test_what_a_template_prints(source, expected):
    template = Template(source, 1000)
    assert (render(template), template.objection) == (expected, None)


@pytest.mark.parametrize(
    ("source", "objection", "printed"),
    [
        ("a\n{{upcase x}}", "line 2, column 3: unknown helper 'upcase'; the helpers are if, ", "a\n"),
        ("{{x user}}", "unknown helper 'x'", "top"),
        ("{{#iff x}}a{{else}}b{{/iff}}", "unknown helper 'iff'", "b"),
        ("{{#if zero}}{{trim (lower x)}}{{/if}}", "unknown helper 'lower'", ""),
        ("{{#if eq x 1}}a{{else}}b{{/if}}", "#if takes one argument", "b"),
        ("{{if x 'a' 'b'}}", "if opens a block", ""),
        ("{{#eq x x}}a{{/eq}}", "write {{#if (eq ...)}}", "false"),
        ("{{#if x}}{{#if x}}1{{else}}2{{else}}3{{/if}}", "has an else already", "1"),
        (r"\\\{{#if", "expected }}", r"\{{#if"),
    ],
)
def test_a_mistake_with_which_a_stored_template_still_runs(source, objection, printed):
    template = Template(source, 1000)
    assert objection in template.objection
    assert render(template) == printed


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a\n {{#each x}}", "line 2, column 2: the block 'each' is not closed"),
        ("{{#if x}}{{/each}}", "expected {{/if}}"),
        ("{{/if}}", "no block to close"),
        ("{{else}}", "outside a block"),
        ("{{> header}}", "no partials"),
        ("{{x + 1}}", "column 5: expected a name, but found '+ 1}}'"),
        ("{{trim (trim x}}", "expected )"),
        ("{{!-- x }}", "comment is not closed"),
        ("{{not " + "(not " * 2000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_template_that_cannot_be_read_says_where(source, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Template(source, 1000)


def test_blocks_that_nest_too_deeply_fail_the_attempt():
    with pytest.raises(NodeError, match="nested too deeply"):
        render(Template("{{#if x}}" * 2000 + "{{/if}}" * 2000, 1000))


@pytest.mark.parametrize("source", ["{{.}}", "{{#with user}}{{json ..}}{{/with}}", "{{@root}}", "{{metadata.a}}"])
def test_every_way_to_the_metadata_is_noticed(source):
    assert ("metadata",) in Template(source, 1000).paths
