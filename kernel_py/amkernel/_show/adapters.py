"""What we do to libraries that show things, once the user imports them."""

from __future__ import annotations

from amkernel._core import imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def install() -> None:
    imports.adapt("IPython.core.display_functions", _ipython)
    imports.adapt("PIL.Image", _pillow)
    imports.adapt("matplotlib.figure", _figure)
    imports.adapt("matplotlib.pyplot", _pyplot)
    imports.adapt("pandas", _pandas)
    imports.adapt("polars", _polars)


def _ipython(module: ModuleType) -> None:
    from amkernel._show.rich import adapt_ipython

    adapt_ipython(module)


def _pillow(module: ModuleType) -> None:
    from amkernel._show.rich import adapt_pillow

    adapt_pillow(module)


def _figure(module: ModuleType) -> None:
    from amkernel._show.figures import adapt_figure

    adapt_figure(module)


def _pyplot(module: ModuleType) -> None:
    from amkernel._show.figures import adapt_pyplot

    adapt_pyplot(module)


def _pandas(module: ModuleType) -> None:
    from amkernel._show.tables import adapt_pandas

    adapt_pandas(module)


def _polars(module: ModuleType) -> None:
    from amkernel._show.tables import adapt_polars

    adapt_polars(module)
