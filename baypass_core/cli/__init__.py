"""The commands `baypass-scan` and `n_baypass`."""
