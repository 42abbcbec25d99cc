"""Keeps known secrets out of logs, prompts, replies and the store."""

# Shorter values, such as a local server's placeholder key, would match ordinary words.
_SHORTEST = 8
_secrets: tuple[str, ...] = ()


def protect(secret: str) -> None:
    global _secrets
    if len(secret) >= _SHORTEST and secret not in _secrets:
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
