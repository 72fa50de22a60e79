# Runs of this session need `yukta.process.allowed-commands=grep,sort,uniq`.
sessionId: logs
description: A pipeline of programs
workflows:
  errors:
    description: 'Counts the distinct errors of a log. Start it with {"log": "ERROR disk\nINFO up\nERROR disk\n"}'
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - {nodeId: text, type: SPLITTER, config: {itemsPath: "[payload.log]"}} # The bare text, not its object.
      - nodeId: grep
        type: PROCESS_EXECUTOR
        config: {command: [grep, -o, "ERROR .*"], inputMode: STDIN, outputFormat: RAW, routeByExitCode: true}
      - nodeId: sort
        type: PROCESS_EXECUTOR
        config: {command: [sort], env: {LC_ALL: C}, inputMode: STDIN, outputFormat: RAW}
      - nodeId: count
        type: PROCESS_EXECUTOR
        config: {command: [uniq, -c], inputMode: STDIN, outputFormat: RAW}
      - nodeId: report
        type: MAPPER
        config:
          mapping: {errors: "payload.trim().split('\\n').map(line, line.trim())"}
      # grep exits with 1 when nothing matches. Any other failure matches no case, and so fails the run.
      - {nodeId: why, type: BRANCH, config: {mode: SELECT_KEY, selector: payload.exitCode, cases: {"1": clean}}}
      - {nodeId: none, type: MAPPER, config: {mapping: {errors: "[]"}}}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: in, target: text}
      - {source: text, target: grep}
      - {source: grep, target: sort, sourcePort: success}
      - {source: sort, target: count}
      - {source: count, target: report}
      - {source: report, target: out}
      - {source: grep, target: why, sourcePort: failure}
      - {source: why, target: none, sourcePort: clean}
      - {source: none, target: out}
