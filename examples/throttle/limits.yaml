apiVersion: yukta.io/v1alpha1
kind: SchedulerLimits
metadata: {name: carrier}
spec:
  serverRef: {name: main}
  throttles:
    - {name: carrier, maxConcurrent: 2, maxPerMinute: 300}
