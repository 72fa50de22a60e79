sessionId: orders
description: A fan-out over an HTTP API, with retries and a dead-letter branch
workflows:
  ship:
    description: 'Start it with {"url": "http://127.0.0.1:9000/shipments", "orders": [{"id": 1, "total": 250}]}'
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - {nodeId: each, type: SPLITTER, config: {itemsPath: payload.orders}}
      - nodeId: book
        type: HTTP_REQUEST
        config:
          method: POST
          # In production, write the URL here: this lets whoever starts a run choose it.
          url: ${start.url}
          headers: {Idempotency-Key: "order-${payload.id}"}
          body: ${payload}
          concurrency: 8
          timeout: 10
          engine:
            retry: {maxAttempts: 3, backoffMs: 100}
            onError: ROUTE
      - nodeId: receipt
        type: MAPPER
        config:
          mapping: {shipment: payload.body}
      - {nodeId: batch, type: AGGREGATE, config: {size: 100, emitEmpty: true}}
      - {nodeId: shipped, type: CONSOLE_TERMINAL}
      # An order that failed every attempt arrives here unchanged, and the others go on.
      - nodeId: explain
        type: MAPPER
        config:
          mapping: {deadLetter: payload, cause: metadata.error}
      - {nodeId: dead-letters, type: CONSOLE_TERMINAL}
    edges:
      - {source: in, target: each}
      - {source: each, target: book}
      - {source: book, target: receipt}
      - {source: receipt, target: batch}
      - {source: batch, target: shipped}
      - {source: book, target: explain, sourcePort: error}
      - {source: explain, target: dead-letters}
