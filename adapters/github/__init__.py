"""Answers mentions in GitHub's issues, pull requests and reviews."""

from turnpost.adapters.github.adapter import GitHub
from turnpost.adapters.github.settings import GitHubSettings

__all__ = ["GitHub", "GitHubSettings"]
