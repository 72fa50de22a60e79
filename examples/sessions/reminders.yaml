sessionId: reminders
description: A run that waits for days, and holds no slot meanwhile
workflows:
  remind:
    description: 'Start it with {"name": "Ada"} to wait three days, or add "after": "10s"'
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - nodeId: plan
        type: MAPPER
        config:
          mapping:
            name: payload.name
            after: "has(payload.after) ? payload.after : '3d'"
      # The run parks here. Its due time is stored, so restarting the server does not move it.
      - {nodeId: wait, type: SLEEP, config: {duration: "${payload.after}"}}
      - nodeId: write
        type: MAPPER
        config:
          mapping:
            reminder: "payload.name + ', your basket is still waiting'"
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: in, target: plan}
      - {source: plan, target: wait}
      - {source: wait, target: write}
      - {source: write, target: out}
