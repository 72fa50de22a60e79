"""What a server keeps from one term to the next."""

import time
from collections.abc import Callable
from pathlib import Path

from yukta.contracts import times
from yukta.contracts.settings import Settings
from yukta.metrics import Metrics
from yukta.nodes.compiler import Compiler
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.grants import Grants
from yukta.nodes.registry import NodeRegistry
from yukta.nodes.subprocesses.memory import find_container
from yukta.tracing import Tracer


class Services:
    def __init__(
        self,
        settings: Settings,
        registry: NodeRegistry,
        sessions_dir: Path | None = None,
        now_ms: Callable[[], int] = times.now_ms,
        stopwatch: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.settings = settings
        self.registry = registry
        self.sessions_dir = sessions_dir
        self.now_ms = now_ms
        self.stopwatch = stopwatch
        self.container = find_container()
        self.metrics = Metrics()
        self.environment = NodeEnvironment.of(settings)
        self.grants = Grants(settings.grants, self.environment.secrets_dir)
        self.tracer: Tracer | None = None
        self.compiler = Compiler(registry, self.environment)
        self.metrics.abandoned_threads.set_function(lambda: self.environment.abandoned_threads)
        self.environment.function_threads.on_hogging = self.metrics.name_hog

    async def close(self) -> None:
        await self.environment.close()
