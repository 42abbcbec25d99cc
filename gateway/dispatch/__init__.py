"""Gives each conversation that has work one holder, who runs its steps in order."""

from turnpost.dispatch.dispatcher import Dispatcher
from turnpost.dispatch.local import LocalDispatcher
from turnpost.dispatch.worker import Worker

__all__ = ["Dispatcher", "LocalDispatcher", "Worker"]
