"""Conversations that no platform carries: the terminal's, and those of the HTTP API."""

from turnpost.adapters.plain.adapter import Api, Terminal

__all__ = ["Api", "Terminal"]
