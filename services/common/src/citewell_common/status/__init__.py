"""Reports the state of a service's dependencies and jobs."""
