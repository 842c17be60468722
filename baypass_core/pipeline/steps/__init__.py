"""One module for each stage in `pipeline.stages`, named after it. Its `run` takes a `Task`."""
