"""The official Python client fills a row, over stdio and HTTP, in both eras."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any, Literal

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

BINARY = os.environ["BINARY"]
TOKEN = "a-token-for-these-tests"
REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}

Mode = Literal["legacy", "auto"]


class FillsARow(unittest.IsolatedAsyncioTestCase):
    def setUp(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.sheet = folder / "sheet.csv"
        self.sheet.write_text("name,city\nAlder,\n")
        (folder / "sheet.fields.csv").write_text("name,auto\ncity,TRUE\n")
        self.env = {
            "HOME": str(folder),
            "SHEET_FILLER_HOME": str(folder / "home"),
            "SHEET_FILLER_SHEET": str(self.sheet),
            "SHEET_FILLER_TOKEN": TOKEN,
        }

    async def test_stdio_legacy(self) -> None:
        await self.over_stdio("legacy")

    async def test_stdio_modern(self) -> None:
        await self.over_stdio("auto")

    async def test_http_legacy(self) -> None:
        await self.over_http("legacy")

    async def test_http_modern(self) -> None:
        await self.over_http("auto")

    async def over_stdio(self, mode: Mode) -> None:
        await self.fill(Client(StdioServerParameters(command=BINARY, env=self.env), mode=mode))

    async def over_http(self, mode: Mode) -> None:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
            await self.fill(
                Client(streamable_http_client(self.serve(), http_client=http), mode=mode)
            )

    def serve(self) -> str:
        command = [BINARY, "serve", "--http", "0"]
        server = subprocess.Popen(
            command, env=self.env, text=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.enterContext(server)
        self.addCleanup(server.terminate)
        assert server.stdout
        line: str = server.stdout.readline()
        return line.split()[-1]

    async def fill(self, client: Client) -> None:
        async with client:
            self.assertEqual(client.protocol_version, REVISIONS[client.mode])
            self.assertIn(
                "filler_status", [tool.name for tool in (await client.list_tools()).tools]
            )
            work = await self.call(client, "filler_get_next_missing_fields_objects")
            answer = {"name": work["objects"][0]["object"]["name"], "values": {"city": "Oslo"}}
            await self.call(client, "filler_save_objects_no_overwrite", objects=[answer])
        self.assertEqual(self.sheet.read_text(), "name,city\nAlder,Oslo\n")

    async def call(self, client: Client, tool: str, **arguments: object) -> Any:
        result = await client.call_tool(tool, arguments)
        [content] = result.content
        assert isinstance(content, TextContent)
        self.assertFalse(result.is_error, content.text)
        return json.loads(content.text)
