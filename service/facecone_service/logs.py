"""Log configuration for servers and workers: text on a terminal, otherwise JSON lines."""

import logging
import sys

from structlog import contextvars, processors, stdlib

from facecone_service.settings import Settings


def configure_logging(settings: Settings) -> None:
    """Send all logs to standard error, in the format that `settings.log_format` selects."""
    formatter = logging.Formatter("%(asctime)s %(message)s")
    if settings.log_format == "json" or (settings.log_format == "auto" and not sys.stderr.isatty()):
        formatter = stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                processors.TimeStamper("iso", key="time"),
                stdlib.add_log_level,
                stdlib.add_logger_name,
                contextvars.merge_contextvars,
                stdlib.ExtraAdder(["method", "route", "status", "seconds"]),
                processors.format_exc_info,
                processors.EventRenamer("message"),
            ],
            processor=processors.JSONRenderer(),
        )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], force=True)
    for name in ("facecone_service", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.INFO)
