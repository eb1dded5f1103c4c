"""What to do about errors whose remedy is particular to this kernel."""

from __future__ import annotations

import sys

from amkernel._core import streams

# Guessing these from the module's name would install a different project, or none.
_DISTRIBUTIONS = {
    "Bio": "biopython",
    "Crypto": "pycryptodome",
    "PIL": "pillow",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "git": "GitPython",
    "jwt": "PyJWT",
    "pptx": "python-pptx",
    "serial": "pyserial",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "PyYAML",
}
_LOOP_IS_RUNNING = (
    "cannot be called from a running event loop",
    "event loop is already running",
    "another loop is running",
)


def hint(error: BaseException, message: str) -> str:
    """Return what to append to the error's message."""
    if isinstance(error, ModuleNotFoundError):
        return f"\nThis kernel runs {sys.executable}. {_installation(error.name)}".rstrip()
    if isinstance(error, RuntimeError) and message.endswith(_LOOP_IS_RUNNING):
        return "\nA cell that awaits already runs in a loop: write `await f()` in place of `asyncio.run(f())`."
    if isinstance(error, NameError) and "'__file__'" in message:
        return "\nA cell is not a file. Start from the working directory instead: os.getcwd() or Path.cwd()."
    if isinstance(error, NameError) and "'get_ipython'" in message:
        return "\nIt needs IPython: %pip install ipython. Common magics, such as !ls and %timeit, work without it."
    if type(error).__name__ == "BdbQuit" and streams.interactive is None:
        return f"The debugger ended at once: {streams.NO_INPUT}."
    return ""


def _installation(module: object) -> str:
    if not isinstance(module, str):
        return "Install packages with: %pip install NAME"
    top = module.partition(".")[0]
    if top in getattr(sys, "stdlib_module_names", ()):
        return "That module is missing from its standard library."
    if top != module and top in sys.modules:
        return f"It has {top}, but not that part: check the name and the version, or %pip install what provides it."
    return f"To install the package there: %pip install {_DISTRIBUTIONS.get(top, top)}"
