sessionId: parcels
description: At most two calls to the carrier are in flight, however many runs there are
workflows:
  book:
    description: 'Start it three times with {"parcels": [1, 2, 3]}'
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - {nodeId: each, type: SPLITTER, config: {itemsPath: payload.parcels}}
      # The delay stands for the call, so that this needs no service.
      - nodeId: call
        type: DELAY
        config:
          delayMs: 5000
          engine: {throttle: carrier}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: in, target: each}
      - {source: each, target: call}
      - {source: call, target: out}
