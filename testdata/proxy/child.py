"""An MCP server that misbehaves on request, for the proxy's tests.

It keeps a journal in the working directory: its pid on starting, and then
every line that it reads. The file script.json there is read at each start.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Callable

Json = dict[str, Any]

script: Json = json.loads(Path("script.json").read_text())
journal = os.open("journal", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
tools: list[str] = script.get("tools", ["first"])
calls = 0


def write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def send(**message: Any) -> None:
    write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def receive() -> Json:
    line = sys.stdin.buffer.readline()
    if not line:
        os.write(journal, b"end of input\n")
        if script.get("stubborn"):
            hang()
        sys.exit(0)
    os.write(journal, line if len(line) < 4096 else b"long line\n")
    message: Json = json.loads(line)
    return message


def hang() -> None:
    while True:
        time.sleep(3600)


def await_file(name: str) -> None:
    while not os.path.exists(name):
        time.sleep(0.01)


def spawn_family() -> Json:
    """Leave a plain, a stopped, a detached and an orphaned process."""
    sleep = ["sleep", "3600"]
    plain, stopped = subprocess.Popen(sleep), subprocess.Popen(sleep)
    stopped.send_signal(signal.SIGSTOP)
    detached = subprocess.Popen(sleep, start_new_session=True)
    daemon = ["sh", "-c", "trap '' TERM; sleep 3600 >/dev/null & echo $!"]
    orphan = int(subprocess.check_output(daemon, start_new_session=True))
    return {"family": [os.getpid(), plain.pid, stopped.pid, detached.pid, orphan]}


def endless_line() -> None:
    while True:
        write(b"x" * 65536)


def flood(lines: int) -> None:
    for number in range(lines):
        send(method="notifications/message", params={"n": number, "data": "x" * 2**20})
        Path("flooded").write_text(str(number + 1))


def add_tool(name: str, announce: bool) -> None:
    tools.append(name)
    if announce:
        send(method="notifications/tools/list_changed")


ACTIONS: dict[str, Callable[..., Any]] = {
    "nothing": lambda **_: None,
    "say": lambda lines: write("".join(line + "\n" for line in lines).encode()),
    "complain": lambda text: print(text, file=sys.stderr, flush=True),
    "exit": lambda: os._exit(7),
    "close": lambda: (os.close(1), hang()),
    "stall": lambda: await_file("go"),
    "argv": lambda: {"argv": sys.argv[1:]},
    "family": spawn_family,
    "endless": endless_line,
    "flood": flood,
    "add": add_tool,
}


def call(request: Json) -> None:
    """Do the named action, and answer unless the arguments say "silent"."""
    global calls
    calls += 1
    arguments = request["params"].get("arguments", {})
    silent, then = arguments.pop("silent", False), arguments.pop("then", "nothing")
    extra = ACTIONS[request["params"]["name"]](**arguments) or {}
    if not silent:
        send(id=request["id"], result={"pid": os.getpid(), "calls": calls, **extra})
    ACTIONS[then]()


def greet(request: Json) -> None:
    how = script.get(request["method"], "answer")
    if how == "ask":
        send(id="early", method="roots/list")
        assert receive()["id"] == "early"
    elif how in ACTIONS:
        ACTIONS[how]()
    if how == "refuse":
        send(id=request["id"], error={"code": -32602, "message": "refused"})
    elif how != "ignore":
        result = {
            "protocolVersion": "2025-11-25",
            "supportedVersions": ["2026-07-28"],
            "capabilities": {"tools": {"listChanged": True}, "logging": {}},
            "serverInfo": {"name": "child", "version": script.get("version", "1")},
        }
        send(id=request["id"], result=result)


def serve(request: Json) -> None:
    method = request["method"]
    if method in ("initialize", "server/discover"):
        greet(request)
    elif method == "tools/call":
        call(request)
    elif method == "tools/list":
        listed = [{"name": name, "inputSchema": {"type": "object"}} for name in tools]
        send(id=request["id"], result={"tools": listed, "big": 2**70, **script.get("list", {})})
    elif method == "prompts/list":
        send(id=request["id"], error={"code": -32601, "message": "no prompts"})
    elif method == "resources/list":
        send(id=request["id"], error={"code": -32603, "message": "try again"})
    elif method == "subscriptions/listen":
        meta = {"io.modelcontextprotocol/subscriptionId": request["id"]}
        params = {"_meta": meta, "notifications": request["params"]["notifications"]}
        send(method="notifications/subscriptions/acknowledged", params=params)
    else:
        send(id=request["id"], result={"pid": os.getpid()})


def main() -> None:
    if script.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.write(journal, b"start %d\n" % os.getpid())
    while True:
        message = receive()
        if "method" in message and "id" in message:
            serve(message)


main()
