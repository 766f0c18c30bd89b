"""Starts the server that the arguments name, makes the calls on standard input, and prints the names of its tools."""

import asyncio
import json
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters, stdio_client


async def main(command: list[str], calls: list[tuple[str, dict[str, Any]]]) -> None:
    server = StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))
    async with Client(stdio_client(server)) as client:
        tools = (await client.list_tools()).tools
        for name, arguments in calls:
            result = await client.call_tool(name, arguments)
            assert not result.is_error and result.structured_content, f"{name}: {result.content}"
        assert all(tool.output_schema for tool in tools)
        print(json.dumps([tool.name for tool in tools]))


asyncio.run(main(sys.argv[1:], json.load(sys.stdin)))
