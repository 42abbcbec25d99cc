"""Runs turns. Start reading at `turns.py`."""

from turnpost.orchestrator.services import Services
from turnpost.orchestrator.turns import Orchestrator, Postponed

__all__ = ["Orchestrator", "Postponed", "Services"]
