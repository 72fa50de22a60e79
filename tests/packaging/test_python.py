"""The Pythons that the project claims are those that it lets in."""

import sys
import tomllib

import pytest

from tests.support.tools import REPOSITORY, run


@pytest.mark.parametrize(
    ("pretence", "message"),
    [
        ("sys.version_info = (3, 10, 9)", "needs Python 3.11 to 3.14"),
        ("sys.version_info = (3, 15, 0)", "needs Python 3.11 to 3.14"),
        ("sysconfig.get_config_vars()['HOST_GNU_TYPE'] = 'x86_64-pc-linux-musl'", "no build for musl"),
    ],
)
def test_make_says_why_a_python_will_not_do(tmp_path, pretence, message):
    python = tmp_path / "python"
    python.write_text(f"#!{sys.executable}\nimport sys, sysconfig\n{pretence}\nexec(sys.argv[2])\n")
    python.chmod(0o755)
    made = run("make", "-f", REPOSITORY / "Makefile", f"PYTHON={python}", ".venv/bin/pip", cwd=tmp_path, check=False)
    assert made.returncode
    assert message in made.stderr


def test_the_package_and_the_readme_name_the_same_versions():
    assert tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["requires-python"] == ">=3.11,<3.15"
    assert "Python 3.11 to 3.14" in (REPOSITORY / "README.md").read_text()
