"""Nothing here opens a connection: the policy is pure, and the resolver is a mock."""

from unittest.mock import AsyncMock

import pytest

from tests.support.nodes import FakeAttempt
from yukta.nodes.egress import EgressPolicy, EgressRefused, GuardedResolver, HostList


def allows(allowed_hosts, host, port=80):
    try:
        EgressPolicy(allowed_hosts).check_host(host, port)
    except EgressRefused:
        return False
    return True


@pytest.mark.parametrize(
    ("allowed_hosts", "host", "expected"),
    [
        (None, "a.test", True),
        (None, "10.0.0.1", True),
        ([], "a.test", False),
        (["A.test"], "a.TEST.", True),
        (["a.test"], "b.a.test", False),
        (["a.test"], "a.test.b.test", False),
        (["*.a.test"], "x.y.a.test", True),
        (["*.a.test"], "a.test", False),
        (["*.a.test"], "xa.test", False),
        (["a.test:80"], "a.test", True),
        (["a.test:443"], "a.test", False),
        (["::1"], "0:0:0:0:0:0:0:1", True),
        (["[::1]:80"], "::1", True),
        (["169.254.1.1"], "169.254.1.1", True),
        (["*", "169.254.1.1"], "169.254.1.2", False),
        (["*.a.test"], "my_service.xn--bcher-kva.a.test", True),
        (["*.a.test"], "b.test\0.a.test", False),
        (["*.a.test"], "10.0.0.1 .a.test", False),
        (["*.a.test"], "b.test%00.a.test", False),
        (["*.a.test"], "b:c.a.test", False),
        (["10.0.0.1"], "10.0.0.1%25.b.test", False),
        (["10.0.0.1"], "10.0.0.1 .b.test", False),
        (["fe80::1"], "fe80::1%eth0", True),
        (None, "64:ff9b::192.0.2.1", True),
    ],
)
def test_the_list(allowed_hosts, host, expected):
    assert allows(allowed_hosts, host) is expected


@pytest.mark.parametrize("allowed_hosts", [None, ["*"]])
@pytest.mark.parametrize(
    "host",
    [
        "169.254.1.1",
        "169.254.1.1.",
        "2851995905",
        "0xa9.0376.257",
        "::ffff:169.254.1.1",
        "fe80::1%eth0",
        "fd00:ec2::254",
        "fd00:ec2::23",
        "fd20:ce::254",
        "100.100.100.200",
        "fd00:a9fe:a9fe::1",
        "FD00:42:0::42",
        "fd00:c1::169.254.169.254",
        "168.63.129.16",
        "::ffff:168.63.129.16",
        "::ffff:6464:64c8",
        "64:ff9b::169.254.1.1",
    ],
)
def test_link_local_addresses_need_listing_however_they_are_written(allowed_hosts, host):
    assert not allows(allowed_hosts, host)


async def test_a_name_is_judged_by_all_of_its_addresses():
    addresses = [{"host": "10.0.0.1"}, {"host": "169.254.1.1"}]
    dns = AsyncMock(**{"resolve.return_value": addresses})
    for allowed_hosts in (None, ["a.test"]):
        with pytest.raises(EgressRefused, match="link-local"):
            await GuardedResolver(EgressPolicy(allowed_hosts), dns).resolve("a.test", 80)
    assert await GuardedResolver(EgressPolicy(["a.test", "169.254.1.1"]), dns).resolve("a.test", 80) == addresses


async def test_a_proxy_may_have_a_name_that_is_unknown_here_but_not_a_metadata_service():
    resolver = GuardedResolver(EgressPolicy(None), AsyncMock(**{"resolve.side_effect": OSError}))
    await resolver.check_for_proxy("metadata.a.test", 80, FakeAttempt())
    with pytest.raises(EgressRefused, match="metadata service"):
        await resolver.check_for_proxy("Metadata.google.internal.", 80, FakeAttempt())


def test_hosts_that_need_no_proxy():
    direct = HostList(["a.test:80", ".svc", "*.b.test", "10.0.0.0/8", "fd00::/8"])
    hosts = ["a.test", "x.ns.svc", "x.b.test", "10.1.2.3", "fd00::1"]
    assert [host for host in [*hosts, "b.test", "svc", "11.0.0.1"] if direct.has(host, 80)] == hosts
    assert not direct.has("a.test", 443)
