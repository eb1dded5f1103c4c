"""The event loop that lasts across cells, for those who must not import asyncio to ask."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

loop: AbstractEventLoop | None = None  # set when asyncio is imported
