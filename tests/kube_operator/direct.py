"""The local API server over one kept connection. A start of kubectl costs a hundred times as much as a request."""

import http.client
import json
import ssl
from functools import cache
from urllib.parse import urlencode

from tests.support.cluster import Cluster
from yukta_operator.objects import Kind

_KINDS = {kind.name.lower(): kind.value for kind in Kind} | {"namespace": ("v1", "namespaces")}
_KINDS["access"] = ("authorization.k8s.io/v1", "localsubjectaccessreviews")
_KINDS |= {plural: (version, plural) for version, plural in _KINDS.values()}


@cache
def _connection(state, port):
    trust = ssl.create_default_context(cafile=state / "pki/ca.crt")
    trust.load_cert_chain(state / "pki/admin.crt", state / "pki/admin.key")
    return http.client.HTTPSConnection("127.0.0.1", port, context=trust, timeout=60)


class DirectCluster(Cluster):
    """It leaves to kubectl the kinds that the operator does not know, and an apply whose output the test reads."""

    @property
    def api_port(self):
        return int(self.environment["KC_API_PORT"])

    def request(self, method, kind, name="", body=None, content_type="application/json", **query):
        """The answer; None for a GET of what does not exist."""
        version, plural = _KINDS[kind.lower()]
        scope = "" if plural == "namespaces" else f"/namespaces/{self.namespace}"
        path = f"/{'api' if version == 'v1' else 'apis'}/{version}{scope}/{plural}/{name}?{urlencode(query)}"
        connection = _connection(self.state, self.api_port)
        connection.request(method, path, body and json.dumps(body), {"Content-Type": content_type})
        with connection.getresponse() as response:
            answer = json.load(response)
        if (method, response.status) == ("GET", 404):
            return None
        assert response.status < 300, answer
        return answer

    def get(self, *arguments):
        kind, name = "/".join(arguments).split("/")
        return self.request("GET", kind, name) if kind in _KINDS else super().get(*arguments)

    def list(self, kinds, *options):
        if not (set(kinds.split(",")) <= _KINDS.keys() and options[:1] in ((), ("-l",))):
            return super().list(kinds, *options)
        lists = (self.request("GET", kind, labelSelector="".join(options[1:])) for kind in kinds.split(","))
        return [item | {"kind": each["kind"].removesuffix("List")} for each in lists for item in each["items"]]

    def apply(self, *manifests, **options):
        if options or any(each["kind"].lower() not in _KINDS for each in manifests):
            return super().apply(*manifests, **options)
        query = {"fieldManager": "kubectl", "force": "true", "fieldValidation": "Strict"}
        for each in manifests:
            self.request("PATCH", each["kind"], each["metadata"]["name"], each, "application/apply-patch+yaml", **query)
        return None

    def patch(self, kind, name, **changes):
        self.request("PATCH", kind, name, changes, "application/merge-patch+json")

    def allows(self, account, **action):
        user = f"system:serviceaccount:{self.namespace}:{account}"
        review = {"spec": {"user": user, "resourceAttributes": action | {"namespace": self.namespace}}}
        return self.request("POST", "access", body=review)["status"]["allowed"]

    def reconnect(self):
        """The API server drops a connection that has been idle for long."""
        _connection(self.state, self.api_port).close()
