"""Numbers as the report and its figures write them."""


def typeset(value: float | None, form: str = ",") -> str:
    """A number in Python's format `form`, with a true minus sign. A missing one is left blank."""
    if value is None or value != value:
        return ""
    return format(value, form).replace("e-0", "e-").replace("-", "−")
