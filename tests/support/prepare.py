"""Fetches and builds what the node cluster needs, so that `make test` can do that while it installs the rest.

It runs before there is a virtual environment, so it and what it imports use the standard library alone.
"""

import os
from contextlib import suppress

from tests.support.local_cluster import prepare_node
from tests.support.tools import CannotHost

if __name__ == "__main__" and not os.environ.get("YUKTA_TEST_KUBECONFIG"):
    with suppress(CannotHost):  # The tests that need it will say so.
        prepare_node()
