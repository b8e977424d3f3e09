"""The log as JSON, one record a line. Imported only with RETINUE_LOG_FORMAT=json."""

import logging
from typing import Any

from pythonjsonlogger.core import RESERVED_ATTRS
from pythonjsonlogger.json import JsonFormatter

# Django adds the request, whose path may be a one-time link, and Celery a task's arguments.
_LEFT_OUT = ["request", "data", "subject", "color_message"]


class JsonLines(JsonFormatter):
    def __init__(self) -> None:
        super().__init__(
            "%(levelname)s %(name)s %(message)s",
            rename_fields={"levelname": "level", "name": "logger", "exc_info": "traceback"},
            reserved_attrs=[*RESERVED_ATTRS, *_LEFT_OUT],
            timestamp="time",
        )

    def add_fields(self, log_data: dict[str, Any], record: logging.LogRecord, message_dict: dict[str, Any]) -> None:
        if record.exc_text:
            # The formatter writes the traceback afresh, and this is the copy whose tokens are blanked.
            message_dict["exc_info"] = record.exc_text
        super().add_fields(log_data, record, message_dict)
