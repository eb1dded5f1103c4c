"""Sentences for the model, which go out with the next result."""

_MAX_NOTICES = 8
_MAX_LENGTH = 1000
_MAX_COUNTED = 10_000

_waiting: dict[str, bool] = {}  # each text, and whether it is urgent


def add(text: str, *, urgent: bool = False) -> None:
    """Say something once. An urgent notice is the last to be left out."""
    if urgent or len(_waiting) < _MAX_COUNTED:
        _waiting[text[:_MAX_LENGTH]] = urgent


def take() -> list[str]:
    waiting = _waiting.copy()
    for text in waiting:
        del _waiting[text]
    taken = sorted(waiting, key=lambda text: not waiting[text])
    if len(taken) > _MAX_NOTICES:
        rest = taken[_MAX_NOTICES - 1 :]
        taken[_MAX_NOTICES - 1 :] = [f"{len(rest):,} more notices were cut. The last of them: {rest[-1]}"]
    return taken
