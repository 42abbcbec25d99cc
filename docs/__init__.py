"""The manual, packaged so that the `info` agent can answer from it."""
