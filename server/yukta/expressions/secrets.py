"""Where a secret's value comes from, and whether a session may have it."""

import os
import re
from functools import lru_cache
from pathlib import Path

from yukta.contracts.grants import Access
from yukta.contracts.patterns import Patterns
from yukta.workflow.protocol import NodeError

patterns_of = lru_cache(maxsize=4096)(Patterns)


def variable_of(name: str) -> str:
    return "YUKTA_SECRET_" + re.sub(r"[.-]", "_", name).upper()


def read_secret(name: str, access: Access) -> str:
    """Raises NodeError."""
    if name in access.own_secrets:
        return access.own_secrets[name]
    if access.granted is not None and name not in patterns_of(access.granted["secrets"]):
        raise NodeError(f"the secret {name!r} is not granted to this session", permanent=True)
    try:
        secret = _from_file(Path(access.secrets_dir, name)) if access.secrets_dir else None
        secret = _from_variable(name, access) if secret is None else secret
        secret.encode()
    except UnicodeError:
        raise NodeError(f"the secret {name} is not UTF-8 text") from None
    return secret


def _from_file(file: Path) -> str | None:
    try:
        text = file.read_text("utf-8-sig")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise NodeError(f"the secret {file.name} cannot be read: {error.strerror}") from None
    # An editor ends a single line with a line break. Several, as in a PEM file, need theirs.
    return text.removesuffix("\n") if text.count("\n") == 1 else text


def _from_variable(name: str, access: Access) -> str:
    variable = variable_of(name)
    if variable in patterns_of(access.others_variables):
        cause = f"the secret {name} would be {variable}, which may be another session's"
        raise NodeError(f"{cause}: keep it as a file in yukta.secrets.dir", permanent=True)
    if (secret := os.environ.get(variable)) is None:
        file = f"add the file {name} to yukta.secrets.dir, or " if access.secrets_dir else ""
        raise NodeError(f"the secret {name} is not set: {file}define {variable} where the node runs")
    return secret
