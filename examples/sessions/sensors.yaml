sessionId: sensors
description: A lossy side branch that cannot slow the main one
workflows:
  ingest:
    description: 'Start it with {"readings": [20, 21, 95, 22, 23, 24, 25, 26]}'
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - {nodeId: each, type: SPLITTER, config: {itemsPath: payload.readings}}
      # The main branch sees every reading.
      - {nodeId: hot, type: FILTER, config: {condition: payload > 90}}
      - {nodeId: alarm, type: MAPPER, config: {mapping: {alarm: payload, position: metadata.index}}}
      - {nodeId: alarms, type: CONSOLE_TERMINAL}
      # The preview shows five readings a second, and skips to the newest when it falls behind.
      - nodeId: throttle
        type: DELAY
        config:
          delayMs: 200
          engine:
            edgeBuffer: {size: 2, overflow: DROP_OLDEST}
      - {nodeId: sample, type: MAPPER, config: {mapping: {preview: payload}}}
      - {nodeId: preview, type: CONSOLE_TERMINAL}
    edges:
      - {source: in, target: each}
      - {source: each, target: hot}
      - {source: hot, target: alarm}
      - {source: alarm, target: alarms}
      - {source: each, target: throttle}
      - {source: throttle, target: sample}
      - {source: sample, target: preview}
