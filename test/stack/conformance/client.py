"""Drives the conformance server with the official Python client and prints what it saw as JSON.

Takes one JSON argument: `mode`, and either `url` or `launch`.
"""

import json
import sys

import anyio
from mcp import Client, StdioServerParameters, types


async def sample(_context, _params):
    content = types.TextContent(type="text", text="<sampling/createMessage response>")
    return types.CreateMessageResult(model="none", role="assistant", content=content)


async def elicit(_context, params):
    content = {field: "<elicitation/create response>" for field in params.requested_schema["required"]}
    return types.ElicitResult(action="accept", content=content)


async def main(settings):
    server = settings.get("url") or StdioServerParameters(**settings["launch"])
    progress = []

    async def on_progress(value, _total, _message):
        progress.append(value)

    async with Client(server, mode=settings["mode"], sampling_callback=sample, elicitation_callback=elicit) as client:

        async def call(name, arguments=None, **options):
            return (await client.call_tool(name, arguments or {}, **options)).content[0].text

        await client.list_tools()
        await call("test_tool_with_progress", progress_callback=on_progress)
        seen = {
            "revision": client.protocol_version,
            "request": await call("echo_region", {"region": "<tools/call request>"}),
            "response": await call("echo_region", {"region": "<tools/call response>"}),
            "sampled": json.loads(await call("test_input_required_result_sampling"))[0]["content"]["text"],
            "elicited": await call("test_input_required_result_multi_round"),
            "resource": (await client.read_resource("test://template/7/data")).contents[0].text,
            "progress": progress,
        }
    print(json.dumps(seen))


anyio.run(main, json.loads(sys.argv[1]))
