"""Runs the tasks of `distribute` on an executor. The native stage decides the tasks."""

from feedline._cluster.shipment import Shipper
from feedline._cluster.tasks import Tasks

__all__ = ["Shipper", "Tasks"]
