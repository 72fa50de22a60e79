# COUNT_WORDS is in examples/nodes.py, so this session needs `--nodes examples.nodes`.
sessionId: words
description: A workflow with a node written in Python
workflows:
  count:
    description: 'Start it with {"text": "to be or not to be"}'
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - {nodeId: count, type: COUNT_WORDS, config: {top: 2}}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: in, target: count}
      - {source: count, target: out}
