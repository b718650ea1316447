"""What `CerebrasEstimator` adds: the rules, and running on the simulated wafer."""
