"""Runs in the client pod: reads a stream until a line has the given text, and prints the lines so far."""

import json
import os
import sys
from http.client import HTTPConnection

address, path, text = json.load(sys.stdin)
connection = HTTPConnection(address, timeout=90)
connection.request("GET", path, headers={"X-API-Key": os.environ["YUKTA_TOKEN"]})
lines = []
for line in connection.getresponse():
    lines.append(line.decode().rstrip())
    if text in lines[-1]:
        break
json.dump(lines, sys.stdout)
