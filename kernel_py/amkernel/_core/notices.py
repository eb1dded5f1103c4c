"""Sentences for the model, which go out with the next result."""

_MAX_NOTICES = 16
_MAX_LENGTH = 1000

_waiting: list[str] = []


def add(text: str) -> None:
    text = text[:_MAX_LENGTH]
    if text not in _waiting and len(_waiting) < _MAX_NOTICES:
        _waiting.append(text)


def take() -> list[str]:
    taken = _waiting[:]
    del _waiting[: len(taken)]
    return taken
