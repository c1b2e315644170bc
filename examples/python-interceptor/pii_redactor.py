"""A SEP-2624 mutator on the official `mcp` package. It serves stdio, or HTTP when given a port."""

import re
import sys
from typing import Any, Literal

import anyio
import uvicorn
from mcp import MCPError
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.types import INVALID_PARAMS, RequestParams

EVENTS = ["tools/call", "llm/completion"]
PATTERNS = {
    "email": re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"),
    "ssn": re.compile(r"\b\d{3}-\d{2}-\d{4}\b"),
    "phone": re.compile(r"\+\d{8,15}\b"),
}
DESCRIPTOR = {
    "name": "pii-redactor",
    "version": "1.0.0",
    "type": "mutation",
    "hooks": [{"events": EVENTS, "phase": phase} for phase in ("request", "response")],
    "configSchema": {
        "type": "object",
        "properties": {"patterns": {"type": "array", "items": {"enum": list(PATTERNS)}}},
    },
}


class ListParams(RequestParams):
    event: str | None = None


class InvokeParams(RequestParams):
    name: str
    event: str
    phase: Literal["request", "response"]
    payload: Any
    config: dict[str, Any] = {}


def redact(value: Any, kinds: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: redact(item, kinds) for key, item in value.items()}
    if isinstance(value, list):
        return [redact(item, kinds) for item in value]
    if isinstance(value, str):
        for kind in kinds:
            value = PATTERNS[kind].sub(f"[{kind.upper()}]", value)
    return value


async def list_interceptors(_context: Any, params: ListParams) -> dict[str, Any]:
    return {"interceptors": [DESCRIPTOR] if params.event in (None, *EVENTS) else []}


async def invoke(_context: Any, params: InvokeParams) -> dict[str, Any]:
    kinds = params.config.get("patterns", list(PATTERNS))
    if params.name != DESCRIPTOR["name"] or any(kind not in PATTERNS for kind in kinds):
        raise MCPError(INVALID_PARAMS, "Unknown interceptor or pattern")
    payload = redact(params.payload, kinds)
    return {
        "type": "mutation",
        "interceptor": params.name,
        "phase": params.phase,
        "modified": payload != params.payload,
        "payload": payload,
    }


server = Server("python-interceptors")
server.extensions["io.modelcontextprotocol/interceptors"] = {"supportedEvents": EVENTS}
server.add_request_handler("interceptors/list", ListParams, list_interceptors)
server.add_request_handler("interceptor/invoke", InvokeParams, invoke)


async def serve_stdio() -> None:
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


if __name__ == "__main__":
    if len(sys.argv) > 1:
        uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]))
    else:
        anyio.run(serve_stdio)
