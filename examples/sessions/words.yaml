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

  library:
    description: 'Runs `count` for each document. Start it with {"documents": ["to be or not to be", "so it goes"]}'
    nodes:
      - {nodeId: in, type: API_TRIGGER}
      - {nodeId: each, type: SPLITTER, config: {itemsPath: payload.documents}}
      - nodeId: count
        type: SUB_WORKFLOW
        config:
          workflowId: count
          payload: {text: "${payload}"}
          concurrency: 4
      - nodeId: label
        type: MAPPER
        config:
          mapping: {document: metadata.index, words: "payload.results[0].words"}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: in, target: each}
      - {source: each, target: count}
      - {source: count, target: label}
      - {source: label, target: out}
