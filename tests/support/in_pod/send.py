"""Runs in the client pod: sends the HTTP requests on standard input, in order, and prints their answers."""

import json
import os
import ssl
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection


def send(address, method, path, body, key=None):
    if (authority := os.environ.get("SERVER_CA")) and address.endswith(":9858"):
        connection = HTTPSConnection(address, timeout=10, context=ssl.create_default_context(cadata=authority))
    else:
        connection = HTTPConnection(address, timeout=10)
    headers = {
        "Accept": "application/json",
        "Content-Type": "application/json",
        "X-API-Key": key or os.environ["YUKTA_TOKEN"],
    }
    try:
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        answer = connection.getresponse()
        return {"status": answer.status, "headers": dict(answer.headers), "text": answer.read().decode()}
    except (OSError, HTTPException) as error:
        return {"status": None, "headers": {}, "text": repr(error)}
    finally:
        connection.close()


json.dump([send(*request) for request in json.load(sys.stdin)], sys.stdout)
