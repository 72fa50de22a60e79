// The fields of the limits document: name, label, the kind of input and, in an exception, a default other than null.

export const SINGLE = [
  ["maxConcurrent", "Running, in all", "number"],
  ["maxConcurrentPerSession", "Running, each session", "number"],
  ["maxConcurrentPerWorkflow", "Running, each workflow", "number"],
  ["queueCapacity", "Waiting, in all", "number"],
  ["queueCapacityPerSession", "Waiting, each session", "number"],
  ["queueCapacityPerWorkflow", "Waiting, each workflow", "number"],
  ["maxParkedPerSession", "Parked, each session", "number"],
  ["maxStartsPerMinute", "Starts a minute, each workflow", "number"],
  ["onLimit", "When a start does not fit", ["QUEUE", "REJECT"]],
  ["priorityAging", "Priority aging", "text"],
  ["queueTimeout", "Queue timeout", "text"],
  ["timeout", "Run timeout", "text"],
  ["maxMemory", "Memory, in all", "text"],
  ["maxMemoryPerSession", "Memory, each session", "text"],
  ["maxStoredBytesPerSession", "Stored, each session", "text"],
  ["maxChildrenPerRun", "Children, each run", "number"],
];

export const EXCEPTIONS = {
  sessions: [
    ["sessionId", "Session", "text"],
    ["maxConcurrent", "Running", "number"],
    ["queueCapacity", "Waiting", "number"],
    ["maxParked", "Parked", "number"],
    ["maxMemory", "Memory", "text"],
    ["maxStoredBytes", "Stored", "text"],
    ["weight", "Weight", "number", 1],
    ["hold", "Hold", "checkbox", false],
  ],
  workflows: [
    ["sessionId", "Session", "text"],
    ["workflowId", "Workflow", "text"],
    ["maxConcurrent", "Running", "number"],
    ["maxConcurrentPerKey", "Each key", "number", 0],
    ["queueCapacity", "Waiting", "number"],
    ["maxStartsPerMinute", "Starts a minute", "number"],
    ["queueTimeout", "Queue timeout", "text"],
    ["timeout", "Timeout", "text"],
    ["hold", "Hold", "checkbox", false],
  ],
  throttles: [
    ["name", "Throttle", "text"],
    ["maxConcurrent", "In flight", "number", 0],
    ["maxPerSecond", "Calls a second", "number", 0],
    ["maxPerMinute", "Calls a minute", "number", 0],
    ["maxUnitsPerMinute", "Units a minute", "number", 0],
    ["sessions", "Only for", "list", []],
    ["perKey", "Per key", "checkbox", false],
    ["adaptive", "Adaptive", "checkbox", false],
    ["hold", "Hold", "checkbox", false],
  ],
};

export const isId = ([field]) => field.endsWith("Id") || field === "name";
