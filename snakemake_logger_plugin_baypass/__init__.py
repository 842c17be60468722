"""`snakemake --logger baypass`: the steps' own lines and their progress, in place of Snakemake's account.

Every Snakemake in the environment imports this package, so it loads the product only once it is chosen.
"""

from logging import LogRecord

from snakemake_interface_logger_plugins.base import LogHandlerBase


class LogHandler(LogHandlerBase):
    writes_to_stream = has_filter = True
    writes_to_file = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        from snakemake_logger_plugin_baypass.terminal import Terminal

        self._terminal = Terminal(self.common_settings, self.format)

    def emit(self, record: LogRecord) -> None:
        self._terminal.tell(record)

    def close(self) -> None:
        self._terminal.close()
        super().close()
