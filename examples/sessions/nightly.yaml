sessionId: nightly
description: A job that runs each night, and whose earlier nights can be backfilled
workflows:
  report:
    description: 'It starts itself. To try it, start it with {"scheduledTime": "2025-03-01T01:30:00Z", "shop": "leeds"}'
    nodes:
      - nodeId: night
        type: SCHEDULE_TRIGGER
        config:
          cron: "30 1 * * *"
          zone: Europe/London
          catchUp: ALL
          overlap: QUEUE
          payload: {shop: leeds}
      # This stands for the export.
      - {nodeId: export, type: SLEEP, config: {duration: 300ms}}
      # The name comes from the tick and not from the clock, so a late run makes the same report.
      - nodeId: name
        type: MAPPER
        config:
          mapping:
            report: "payload.shop + '/' + payload.scheduledTime"
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: night, target: export}
      - {source: export, target: name}
      - {source: name, target: out}
