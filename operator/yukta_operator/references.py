"""Reads the Secrets and the ConfigMap that a spec names, and says what is wrong with them."""

import secrets
from base64 import b64decode

from yukta.contracts.errors import BadInput
from yukta.contracts.setting_keys import settings_from_keys
from yukta.contracts.setting_values import check_secret, check_secrets
from yukta_operator.kube import Kube
from yukta_operator.manifests import names
from yukta_operator.manifests.workers import Trust
from yukta_operator.objects import Json, Kind, name_of
from yukta_operator.resources.conditions import Blocked, Reason
from yukta_operator.resources.fields import SecretKeyRef
from yukta_operator.resources.server import ServerSpec


def secret_entry(secret: Json | None, key: str) -> str:
    """Empty when the Secret or the entry is missing."""
    return b64decode((secret or {}).get("data", {}).get(key, "")).decode(errors="replace")


async def read_database_url(kube: Kube, namespace: str, spec: ServerSpec) -> str:
    """Empty without a database."""
    if spec.database is None:
        return ""
    url = await _read(kube, namespace, spec.database.secret_ref, "spec.database")
    try:
        settings_from_keys({"yukta.database.url": url})
    except BadInput:
        raise _unusable(spec.database.secret_ref, "expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE") from None
    return url


async def check_mounts(kube: Kube, namespace: str, spec: ServerSpec) -> None:
    """Raises Blocked if a new pod would wait for a volume, or refuse what is in it."""
    for key in spec.api_keys:
        try:
            check_secrets(await _read(kube, namespace, key.secret_ref, f"spec.apiKeys[{key.name}]"))
        except ValueError as error:
            raise _unusable(key.secret_ref, str(error)) from None
    if spec.tls:
        for entry in ("tls.crt", "tls.key"):
            reference = SecretKeyRef(name=spec.tls.secret_name, key=entry)
            await _read(kube, namespace, reference, "spec.tls")
    if spec.blobs and (name := spec.blobs.secret_name) and await kube.get(Kind.Secret, namespace, name) is None:
        raise Blocked(Reason.SECRET_MISSING, f"Secret {name} does not exist. Create it, or correct spec.blobs.")
    if spec.sessions_from:
        name = spec.sessions_from.config_map_ref.name
        if await kube.get(Kind.ConfigMap, namespace, name) is None:
            message = f"ConfigMap {name} does not exist. Create it, or correct spec.sessionsFrom."
            raise Blocked(Reason.CONFIG_MAP_MISSING, message)


def workers_token_in(secret: Json | None) -> str:
    """A new one if the Secret does not exist yet."""
    if secret is None:
        return secrets.token_urlsafe()
    reference = SecretKeyRef(name=name_of(secret), key=names.TOKEN_ENTRY)
    try:
        check_secret(token := secret_entry(secret, reference.key))
    except ValueError as error:
        raise _unusable(reference, str(error)) from None
    return token


async def read_trust(kube: Kube, namespace: str, spec: ServerSpec) -> Trust | None:
    if spec.tls is None or not (spec.worker_pools or spec.containers):
        return None
    secret = await kube.get(Kind.Secret, namespace, spec.tls.secret_name)
    entry = "ca.crt" if secret_entry(secret, "ca.crt") else "tls.crt"
    return Trust(spec.tls.secret_name, entry, secret_entry(secret, entry))


async def _read(kube: Kube, namespace: str, reference: SecretKeyRef, field: str) -> str:
    secret = await kube.get(Kind.Secret, namespace, reference.name)
    if value := secret_entry(secret, reference.key):
        return value
    fault = f"has no entry {reference.key}. Add it" if secret else "does not exist. Create it"
    raise Blocked(Reason.SECRET_MISSING, f"Secret {reference.name} {fault}, or correct {field}.")


def _unusable(reference: SecretKeyRef, why: str) -> Blocked:
    return Blocked(Reason.INVALID_SPEC, f"The entry {reference.key} of Secret {reference.name} is unusable: {why}.")
