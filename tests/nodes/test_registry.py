import subprocess
import sys
from uuid import uuid4

import pytest

from yukta import node
from yukta.contracts.errors import BadInput
from yukta.nodes.registry import load_registry

RESIZE = 'from yukta import node\n@node("RESIZE")\ndef resize(payload, ctx):\n    "Shrinks."\n'


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(source):
        name = f"nodes_{uuid4().hex}"
        (tmp_path / f"{name}.py").write_text(source)
        return name

    return write


def test_a_module_in_the_current_folder_adds_its_types_to_that_registry_alone(write_module):
    module = write_module(RESIZE)
    for _ in range(2):
        assert load_registry([module, module]).get("RESIZE").description == "Shrinks."
    assert load_registry([]).get("RESIZE") is None


@pytest.mark.parametrize("target", ["", ":resize"])
def test_an_entry_point(write_module, tmp_path, target):
    module = write_module(RESIZE)
    distribution = tmp_path / "images-1.0.dist-info"
    distribution.mkdir()
    (distribution / "METADATA").write_text("Name: images\nVersion: 1.0\n")
    (distribution / "entry_points.txt").write_text(f"[yukta.nodes]\nimages = {module}{target}\n")
    sys.path.append(str(tmp_path))
    assert "RESIZE" in load_registry([]).names


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["x = 1"], "declares no node type"),
        (["\n1 / 0"], "ZeroDivisionError.*line 2"),
        (["def ("], "SyntaxError"),
        (["raise SystemExit(1)"], "SystemExit"),
        ([RESIZE.replace("RESIZE", "MAPPER")], "built-in"),
        ([RESIZE.replace(", ctx", "")], r"must take \(payload, ctx\)"),
        ([RESIZE.replace('("RESIZE")', "")], "needs the name"),
        ([RESIZE, RESIZE], "declared twice"),
    ],
)
def test_a_faulty_module_is_named_with_the_cause(write_module, sources, message):
    modules = [write_module(source) for source in sources]
    with pytest.raises(BadInput, match=f"--nodes {modules[-1]}: .*{message}"):
        load_registry(modules)


@pytest.mark.parametrize(("module", "message"), [("no_such_nodes", "No module named"), ("a/b.py", "such as b")])
def test_a_module_that_cannot_be_found(write_module, module, message):
    with pytest.raises(BadInput, match=message):
        load_registry([module])


def test_a_declared_function_stays_callable():
    assert node("DOUBLE")(lambda payload, ctx: payload * 2)(2, None) == 4


def test_every_type_describes_itself():
    for node_type in load_registry(["examples.nodes"]):
        assert node_type.description
        assert node_type.options.model_json_schema()["type"] == "object"


def test_importing_the_decorator_loads_no_library():
    script = "import sys; before = set(sys.modules); from yukta import node; print(*set(sys.modules) - before)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"yukta"}
