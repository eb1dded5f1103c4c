"""The least that a Python server on the official MCP SDK can do: run a cell in its own process.

It has the SDK's defaults. With the argument "bare" it logs nothing and has no output schema.
"""

import ast
import contextlib
import io
import sys
from typing import Any

from mcp.server.fastmcp import FastMCP

bare = "bare" in sys.argv
server = FastMCP("minimal", log_level="ERROR" if bare else "INFO")
namespace: dict[str, Any] = {}


@server.tool(structured_output=not bare)
def python_exec(code: str) -> str:
    """Run Python and return its output and its last value."""
    cell = ast.parse(code)
    last = cell.body[-1] if cell.body else None
    with contextlib.redirect_stdout(io.StringIO()) as output:
        if isinstance(last, ast.Expr):
            cell.body.pop()
        exec(compile(cell, "<cell>", "exec"), namespace)
        if isinstance(last, ast.Expr):
            output.write(repr(eval(compile(ast.Expression(last.value), "<cell>", "eval"), namespace)))
    return output.getvalue()


server.run()
