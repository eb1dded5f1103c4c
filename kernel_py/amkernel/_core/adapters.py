"""What we do to the standard library's modules, once the user imports them."""

from __future__ import annotations

from amkernel._core import imports, sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def install() -> None:
    imports.adapt("asyncio", _asyncio)
    imports.adapt("inspect", _inspect)
    imports.adapt("linecache", sources.share_with)
    imports.adapt("multiprocessing.reduction", _multiprocessing)


def _asyncio(module: ModuleType) -> None:
    from amkernel._core.loop import adapt_asyncio

    adapt_asyncio(module)


def _inspect(module: ModuleType) -> None:
    from amkernel._core.class_sources import adapt_inspect

    adapt_inspect(module)


def _multiprocessing(_module: ModuleType) -> None:
    from amkernel import _parallel

    _parallel.install()
