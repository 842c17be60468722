from tests.report.conftest import browser, open_report, reported  # noqa: F401
