"""The Kubernetes operator for YuktaServer and SchedulerLimits resources."""
