"""The HTTP routes: webhooks for platforms; API, metrics and console for the token's holder."""

from turnpost.server.routes import application

__all__ = ["application"]
