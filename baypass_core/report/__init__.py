"""What a run gives its user: tables, BayPass's files, cautions, figures and the page."""
