"""Keeps Dask from logging the end of every early pass as an error.

Its executor logs a traceback for each task that is cancelled while the result is on its
way. This leaves out those records for feedline's own tasks, and no others.
"""

import logging
from concurrent.futures import CancelledError

from feedline._cluster.worker import make_batches


def quieten() -> None:
    # A logger keeps a filter only once.
    logging.getLogger("tornado.application").addFilter(_is_worth_logging)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    if not isinstance(error, CancelledError):
        return True
    # Dask names a task after its function.
    return not str(getattr(error, "key", "")).startswith(f"{make_batches.__name__}-")
