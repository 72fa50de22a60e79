#!/bin/sh
# Runs a k6 test against Yukta and keeps a report. perf/README.md explains it.
set -eu

repository=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
if [ -z "${PYTHON:-}" ]; then
    PYTHON=$repository/.venv/bin/python
    [ -x "$PYTHON" ] || make -C "$repository" .venv/.run
fi
PYTHONPATH=$repository${PYTHONPATH:+:$PYTHONPATH} exec "$PYTHON" -m perf.k6.run "$@"
