sessionId: hello
description: Small workflows to try first
workflows:
  greet:
    description: 'Start it with {"name": "Ada"}'
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - nodeId: map
        type: MAPPER
        config:
          mapping:
            greeting: "'Hello, ' + payload.name"
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: in, target: map}
      - {source: map, target: out}

  slow:
    description: Holds its slot for five seconds. Start many to watch the limits work.
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - {nodeId: wait, type: DELAY, config: {delayMs: 5000}}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: in, target: wait}
      - {source: wait, target: out}
