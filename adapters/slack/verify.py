"""Checks that a request comes from Slack."""

import hmac

from turnpost.contracts.adapter import Webhook

_OLDEST_SECONDS = 300


def verify(webhook: Webhook, secret: bytes, now: float) -> bool:
    sent = webhook.headers.get("X-Slack-Request-Timestamp", "")
    signature = webhook.headers.get("X-Slack-Signature", "")
    if not (secret and signature.isascii() and sent.isascii() and sent.isdigit()):
        return False
    if abs(now - float(sent)) > _OLDEST_SECONDS:
        return False
    digest = hmac.digest(secret, b"v0:%b:%b" % (sent.encode(), webhook.body), "sha256")
    return hmac.compare_digest(signature, f"v0={digest.hex()}")
