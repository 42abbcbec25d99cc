"""Keeps known secrets out of logs, prompts, replies and the store."""

_secrets: tuple[str, ...] = ()


def protect(secret: str) -> None:
    global _secrets
    # A placeholder such as `postgres` or `ollama` would be cut out of ordinary sentences.
    ordinary = len(secret) < (20 if secret.isalpha() else 8)
    if not ordinary and secret not in _secrets:
        # Longest first, since one secret may hold another.
        _secrets = tuple(sorted((*_secrets, secret), key=len, reverse=True))


def forget(secret: str) -> None:
    """Stop looking for a token that has expired."""
    global _secrets
    _secrets = tuple(known for known in _secrets if known != secret)


def redact(text: str) -> str:
    for secret in _secrets:
        if secret in text:
            text = text.replace(secret, "[redacted]")
    return text
