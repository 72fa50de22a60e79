# A patch for a YuktaServer. With Helm, put the same under `server.spec`.
spec:
  workerPools:
    - name: heavy
      image: registry.example/primes:1
      nodes: [primes]
      capacity: 1 # One attempt for each core requested.
      autoscaling: {minReplicas: 0, maxReplicas: 10, scaleDownDelay: 1m}
      resources:
        requests: {cpu: 1, memory: 256Mi}
        limits: {memory: 512Mi}
