"""What relay.mjs does, through the official Python SDK's client.

python relay.py CLIENT_NAME SERVER [ARGUMENT…]
"""

import asyncio
import json
import os
import sys
from datetime import timedelta

from mcp import ClientSession, McpError, StdioServerParameters, stdio_client, types


def say(**message):
    print(json.dumps(message), flush=True)


async def on_progress(progress, total, message):
    say(method="progress", params=message)


async def on_message(message):
    if isinstance(message, Exception):
        say(method="complaint", params=repr(message))


def request(session, method, params):
    if method == "tools/list":
        return session.list_tools()
    if method == "resources/read":
        return session.read_resource(params["uri"])
    return session.call_tool(
        params["name"],
        params["arguments"],
        read_timeout_seconds=timedelta(seconds=params.get("giveUpAfter", 170)),
        progress_callback=on_progress if params.get("progress") else None,
    )


async def main(name, command, *args):
    server = StdioServerParameters(command=command, args=list(args), env=dict(os.environ))
    identity = types.Implementation(name=name, version="1")
    async with (
        stdio_client(server) as streams,
        ClientSession(*streams, client_info=identity, message_handler=on_message) as session,
    ):
        await session.initialize()
        while line := await asyncio.to_thread(sys.stdin.readline):
            order = json.loads(line)
            try:
                result = await request(session, order["method"], order["params"])
                say(id=order["id"], result=result.model_dump(mode="json", by_alias=True, exclude_unset=True))
            except McpError as error:
                say(id=order["id"], error={"message": str(error)})


asyncio.run(main(*sys.argv[1:]))
