"""The model in plain terms: its parameters, simulation, and the paper's own sampler."""
