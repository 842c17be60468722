"""Tables, BayPass's files, plots and the report."""
