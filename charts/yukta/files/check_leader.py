"""`helm test`: the Service leads to a leader, and it accepts the admin key."""

import json
import os
import ssl
import sys
import time
from pathlib import Path
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

url = os.environ["YUKTA_SERVER_URL"]
request = Request(f"{url}/api/scheduler/limits", headers={"X-API-Key": os.environ["YUKTA_TOKEN"]})
trust = ssl.create_default_context()
trust.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
for certificate in Path("/trust").glob("*.crt"):
    trust.load_verify_locations(certificate)
# A pod's proxy is for the world outside, and must not see the key.
direct = build_opener(ProxyHandler({}), HTTPSHandler(context=trust))

deadline = time.monotonic() + 60
while True:
    try:
        with direct.open(request, timeout=5) as answer:
            print(f"The leader answers at {url}. Limits in force: {json.dumps(json.load(answer)['data'])}")
        break
    except OSError as error:
        if time.monotonic() > deadline:
            sys.exit(f"No leader answers at {url}: {error}")
        time.sleep(1)
