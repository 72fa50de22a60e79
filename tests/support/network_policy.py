"""What NetworkPolicies would admit, worked out from labels: the local cluster enforces none."""


def admits(policies, source, target, port):
    """Whether the pod `source` may connect to this port of the pod `target`."""
    guarding = [
        policy["spec"]
        for policy in policies
        if _namespace(policy) == _namespace(target) and _selects(policy["spec"]["podSelector"], _labels(target))
    ]
    return not guarding or any(
        port in (each["port"] for each in rule["ports"])
        and (not rule.get("from") or any(_is_peer(peer, source, _namespace(target)) for peer in rule["from"]))
        for spec in guarding
        for rule in spec.get("ingress", ())
    )


def pod(namespace, labels):
    return {"metadata": {"namespace": namespace, "labels": labels}}


def in_namespace(name):
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}


def _is_peer(peer, source, home):
    namespaces = (in_namespace(home) | peer)["namespaceSelector"]
    is_there = _selects(namespaces, {"kubernetes.io/metadata.name": _namespace(source)})
    return is_there and _selects(peer.get("podSelector", {}), _labels(source))


def _selects(selector, labels):
    assert selector.keys() <= {"matchLabels"}
    return selector.get("matchLabels", {}).items() <= labels.items()


def _namespace(item):
    return item["metadata"]["namespace"]


def _labels(item):
    return item["metadata"].get("labels", {})
