"""Loopback ports for servers that tests start."""

import random
import socket

# Below the kernel's ephemeral range, so that no outgoing connection takes the port before its server binds it.
_PORTS = range(20_000, 32_000)
_claims = []


def free_port():
    """A TCP port that nothing listens on and that no other test process will be given."""
    for port in random.SystemRandom().sample(_PORTS, 200):
        claim = socket.socket(type=socket.SOCK_DGRAM)  # Holding the UDP port of the same number is the claim.
        try:
            claim.bind(("127.0.0.1", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        if len(_claims) > 200:
            _claims.pop(0).close()
        return port
    raise RuntimeError("no free port")
