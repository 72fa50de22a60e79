"""Runs in the client pod: sends the HTTP requests on standard input, in order, and prints their answers."""

import json
import os
import sys
from http.client import HTTPConnection, HTTPException


def send(address, method, path, body):
    connection = HTTPConnection(address, timeout=10)
    headers = {"Content-Type": "application/json", "X-API-Key": os.environ["YUKTA_TOKEN"]}
    try:
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        answer = connection.getresponse()
        return {"status": answer.status, "headers": dict(answer.headers), "text": answer.read().decode()}
    except (OSError, HTTPException) as error:
        return {"status": None, "headers": {}, "text": repr(error)}
    finally:
        connection.close()


json.dump([send(*request) for request in json.load(sys.stdin)], sys.stdout)
