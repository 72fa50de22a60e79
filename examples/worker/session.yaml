# COUNT_PRIMES is only in the workers' image. The server need not know it.
sessionId: primes
description: A CPU-heavy node that runs in a worker pod
workflows:
  count:
    description: 'Start it with {"below": 1000000}'
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - nodeId: count
        type: COUNT_PRIMES
        config:
          engine:
            placement: {pool: heavy}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: in, target: count}
      - {source: count, target: out}
