sessionId: saga
description: An order with an approval, whose steps are undone if it fails
workflows:
  order:
    description: 'Start it with {"id": 17, "total": 250, "address": "1 Main St"}. Shipping fails without an address'
    finally: report
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      # A call that a crash interrupts is made again, so each is one that can be repeated.
      - nodeId: reserve
        type: HTTP_REQUEST
        config:
          method: PUT
          url: http://127.0.0.1:9000/stock/${start.id}
          body: ${start}
          engine: {compensate: release, into: reservation}
      - nodeId: approval
        type: WAIT_FOR_SIGNAL
        config:
          key: start.id
          message: Charge ${start.total} for order ${start.id}?
          timeoutSeconds: 259200
      - nodeId: charge
        type: HTTP_REQUEST
        config:
          method: PUT
          url: http://127.0.0.1:9000/payments/${start.id}
          body: ${start}
          engine: {compensate: refund, into: payment}
      - nodeId: ship
        type: HTTP_REQUEST
        config:
          method: PUT
          url: http://127.0.0.1:9000/shipments/${start.id}
          body: ${start}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: in, target: reserve}
      - {source: reserve, target: approval}
      - {source: approval, target: charge}
      - {source: charge, target: ship}
      - {source: ship, target: out}

  # These two go by the step's input, since a step that was cut short has no output.
  release:
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - nodeId: release
        type: HTTP_REQUEST
        config:
          method: DELETE
          url: http://127.0.0.1:9000/stock/${payload.input.id}
          engine: {retry: {maxAttempts: 5}}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges: [{source: in, target: release}, {source: release, target: out}]

  refund:
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - nodeId: refund
        type: HTTP_REQUEST
        config:
          method: DELETE
          url: http://127.0.0.1:9000/payments/${payload.input.id}
          engine: {retry: {maxAttempts: 5}}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges: [{source: in, target: refund}, {source: refund, target: out}]

  report:
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - nodeId: report
        type: HTTP_REQUEST
        config:
          method: PUT
          url: http://127.0.0.1:9000/outcomes/${payload.start.id}
          body: {status: "${payload.status}"}
          engine: {retry: {maxAttempts: 5}}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges: [{source: in, target: report}, {source: report, target: out}]
