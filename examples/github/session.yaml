sessionId: site
description: Deploys a branch once its pushes have stopped
workflows:
  deploy:
    start: {key: payload.body.ref, onConflict: QUEUE, debounce: 30s, maxDelay: 5m}
    nodes:
      - nodeId: push
        type: WEBHOOK_TRIGGER
        config:
          secret: ${secret.github}
          idempotencyHeader: X-GitHub-Delivery
          headers: [X-GitHub-Event]
          condition: payload.headers["x-github-event"] == "push"
      - nodeId: deploy
        type: HTTP_REQUEST
        config:
          method: PUT
          url: http://127.0.0.1:9000/deployment
          body: {ref: "${payload.body.ref}", commit: "${payload.body.after}"}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: push, target: deploy}
      - {source: deploy, target: out}
