// Starts the real binary on a scratch file, and fills a row through any client.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";

export const BINARY = process.env.BINARY ?? assert.fail("Set BINARY to the program's path.");
export const ABOUT = { name: "typescript-client", version: "1" };
const TOKEN = "a-token-for-these-tests";
export const AUTHORIZED = { authorization: `Bearer ${TOKEN}` };

export type Variables = Record<string, string>;

export interface Scratch {
  env: Variables;
  assertFilled(): void;
}

interface AnyClient {
  listTools(): Promise<{ tools: { name: string }[] }>;
  callTool(call: { name: string; arguments: Record<string, unknown> }): Promise<unknown>;
}

export function scratch(test: TestContext): Scratch {
  const folder = mkdtempSync(join(tmpdir(), "sheet-filler-"));
  test.after(() => rmSync(folder, { recursive: true, force: true }));
  const sheet = join(folder, "sheet.csv");
  writeFileSync(sheet, "name,city\nAlder,\n");
  writeFileSync(join(folder, "sheet.fields.csv"), "name,auto\ncity,TRUE\n");
  return {
    env: {
      HOME: folder,
      SHEET_FILLER_HOME: join(folder, "home"),
      SHEET_FILLER_SHEET: sheet,
      SHEET_FILLER_TOKEN: TOKEN,
    },
    assertFilled: () => assert.equal(readFileSync(sheet, "utf8"), "name,city\nAlder,Oslo\n"),
  };
}

export async function serve(
  test: TestContext,
  env: NodeJS.ProcessEnv,
  flags: string[] = [],
): Promise<URL> {
  const server = spawn(BINARY, ["serve", "--http", "0", ...flags], { env });
  test.after(() => server.kill("SIGKILL"));
  let log = "";
  server.stderr.on("data", (text) => {
    log += text;
  });
  for await (const line of createInterface(server.stdout)) {
    return new URL(line.slice(line.indexOf("http://")));
  }
  assert.fail(`The server did not start: ${log}`);
}

/** Passes requests on as they are, but for `added` headers. Gives its own address for /mcp. */
export async function proxy(test: TestContext, to: () => URL, added: Variables): Promise<URL> {
  const server = createServer((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, ...Object.entries(added).flat()];
    const options = { method: incoming.method, path: incoming.url, headers };
    const onward = request(to(), options, (reply) => {
      reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.rawHeaders));
    });
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => server.close().closeAllConnections());
  return new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`);
}

export async function fillRow(client: AnyClient, spreadsheet?: string): Promise<void> {
  const { tools } = await client.listTools();
  const call = async (name: string, input: Record<string, unknown>) => {
    assert(tools.some((tool) => tool.name === name));
    const result = await client.callTool({ name, arguments: { ...input, spreadsheet } });
    const { content, isError } = result as { content: [{ text: string }]; isError?: boolean };
    assert(!isError, content[0].text);
    return JSON.parse(content[0].text);
  };
  const work = await call("filler_get_next_missing_fields_objects", {});
  const name: string = work.objects[0].object.name;
  const objects = [{ name, values: { city: "Oslo" } }];
  const saved = await call("filler_save_objects_no_overwrite", { objects });
  assert.deepEqual(saved.results, { [name]: { city: "saved" } });
}
