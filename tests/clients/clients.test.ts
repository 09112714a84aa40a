// Both generations of the official TypeScript client fill a row, over stdio and HTTP.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ABOUT, AUTHORIZED, BINARY, fillRow, scratch, serve } from "./rig.ts";

const WITH_TOKEN = { requestInit: { headers: AUTHORIZED } };
const REVISIONS = [
  ["legacy", "2025-11-25"],
  ["auto", "2026-07-28"],
] as const;

for (const transport of ["stdio", "http"]) {
  for (const [mode, revision] of REVISIONS) {
    test(`client 2 over ${transport} speaks ${revision}`, async (t) => {
      const { env, assertFilled } = scratch(t);
      const client = new Client(ABOUT, { versionNegotiation: { mode } });
      t.after(() => client.close());
      await client.connect(
        transport === "stdio"
          ? new StdioClientTransport({ command: BINARY, env })
          : new StreamableHTTPClientTransport(await serve(t, env), WITH_TOKEN),
      );
      assert.equal(client.getNegotiatedProtocolVersion(), revision);
      await fillRow(client);
      assertFilled();
    });
  }

  test(`sdk 1 over ${transport}`, async (t) => {
    const { env, assertFilled } = scratch(t);
    const client = new OldClient(ABOUT);
    t.after(() => client.close());
    await client.connect(
      transport === "stdio"
        ? new OldStdio({ command: BINARY, env })
        : new OldHttp(await serve(t, env), WITH_TOKEN),
    );
    await fillRow(client);
    assertFilled();
  });
}
