"""Workflows that begin at a webhook, and what GitHub would send them."""

import hmac
import json

from tests.support.server import chain

SECRET = "It's a Secret to Everybody"
ENV = {"YUKTA_SECRET_HOOK": SECRET}
SIGNED = {"secret": "${secret.hook}"}


def hooked(*steps, **config):
    workflow = chain(*steps)
    workflow["nodes"][0] |= {"type": "WEBHOOK_TRIGGER", "config": config}
    return workflow


def from_github(body, delivery=None, event="push", secret=SECRET):
    """The keywords for `Api.post`."""
    data = json.dumps(body).encode()
    headers = {"Content-Type": "application/json", "X-GitHub-Event": event}
    headers["X-Hub-Signature-256"] = "sha256=" + hmac.new(secret.encode(), data, "sha256").hexdigest()
    return {"data": data, "headers": headers | ({"X-GitHub-Delivery": delivery} if delivery else {})}
