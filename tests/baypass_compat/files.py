import numpy as np


def read(path):
    """A BayPass table as {header: column}."""
    header, *rows = (line.split() for line in path.read_text().splitlines())
    columns = zip(header, zip(*rows, strict=True), strict=True)
    return {name: np.array(column, str if name == "PARAM" else float) for name, column in columns}
