"""From a call of a module to a `Graph`: it is recorded, cut at the batch, and lowered."""
