"""A rate limit that allows bursts."""

from time import monotonic


class TokenBucket:
    def __init__(self, tokens_per_second: float, capacity: float) -> None:
        self._tokens_per_second = tokens_per_second
        self._capacity = capacity
        self._token_count = capacity
        self._refilled_at = monotonic()

    def consume_tokens(self, token_count: float) -> float:
        """Consume `token_count` tokens, and return the seconds until the balance is no longer negative."""
        now = monotonic()
        refill_count = (now - self._refilled_at) * self._tokens_per_second
        self._token_count = min(self._capacity, self._token_count + refill_count) - token_count
        self._refilled_at = now
        return max(0, -self._token_count / self._tokens_per_second)
