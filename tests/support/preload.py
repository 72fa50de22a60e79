"""Does once, in the process that servers and workers are forked from, what each of them would otherwise do."""

import gc

import yukta.cli.main
import yukta.server
import yukta.worker.main  # noqa: F401
from yukta.api.app import openapi_document
from yukta.config.loading import load_settings

load_settings(None, {}, [])
openapi_document()
gc.freeze()
