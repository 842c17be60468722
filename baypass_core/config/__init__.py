"""A run's settings: the keys, section by section, and the file that holds them."""
