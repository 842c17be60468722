"""One module for each stage in `run.stages`, named after it. Its `run` takes a `Task`."""
