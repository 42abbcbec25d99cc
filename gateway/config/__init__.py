"""Settings from the config file, `.env` and the environment; each overrides the one before."""

from turnpost.config.loading import adapter_type, installed_platforms, load, validate
from turnpost.config.settings import Settings
from turnpost.config.sources import DEFAULT_FILE, ConfigError

__all__ = [
    "DEFAULT_FILE",
    "ConfigError",
    "Settings",
    "adapter_type",
    "installed_platforms",
    "load",
    "validate",
]
