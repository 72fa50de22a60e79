// The fields of the limits document: name, label, and the kind of input.

export const SINGLE = [
  ["maxConcurrent", "Running, in all", "number"],
  ["maxConcurrentPerSession", "Running, each session", "number"],
  ["maxConcurrentPerWorkflow", "Running, each workflow", "number"],
  ["queueCapacity", "Waiting, in all", "number"],
  ["queueCapacityPerSession", "Waiting, each session", "number"],
  ["queueCapacityPerWorkflow", "Waiting, each workflow", "number"],
  ["maxStartsPerMinute", "Starts a minute, each workflow", "number"],
  ["onLimit", "When a start does not fit", ["QUEUE", "REJECT"]],
  ["priorityAging", "Priority aging", "text"],
  ["queueTimeout", "Queue timeout", "text"],
  ["timeout", "Run timeout", "text"],
];

export const EXCEPTIONS = {
  sessions: [
    ["sessionId", "Session", "text"],
    ["maxConcurrent", "Running", "number"],
    ["queueCapacity", "Waiting", "number"],
    ["weight", "Weight", "number"],
    ["hold", "Hold", "checkbox"],
  ],
  workflows: [
    ["sessionId", "Session", "text"],
    ["workflowId", "Workflow", "text"],
    ["maxConcurrent", "Running", "number"],
    ["maxConcurrentPerKey", "Each key", "number"],
    ["queueCapacity", "Waiting", "number"],
    ["maxStartsPerMinute", "A minute", "number"],
    ["queueTimeout", "Queue timeout", "text"],
    ["timeout", "Timeout", "text"],
    ["hold", "Hold", "checkbox"],
  ],
};
