// The conformance scenarios that need no fixture tool, and the inspector's lint of our schemas.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { AUTHORIZED, BINARY, proxy, scratch, serve, type Variables } from "./rig.ts";

const ALWAYS = ["tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"];
const SCENARIOS = {
  "2025-11-25": [...ALWAYS, "server-initialize", "ping"],
  "2026-07-28": [
    ...ALWAYS,
    "server-stateless",
    "caching",
    "http-header-validation",
    "sep-2164-resource-not-found",
  ],
};

async function passes(command: string, flags: string[], env: Variables): Promise<string> {
  const options = { env: { PATH: process.env.PATH, ...env } };
  return new Promise((resolve, reject) => {
    execFile(command, flags, options, (error, out, said) => {
      error ? reject(new Error(`${out}\n${said}`)) : resolve(out);
    });
  });
}

for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  for (const scenario of scenarios) {
    test(`${scenario} in ${revision}`, async (t) => {
      const { env } = scratch(t);
      const server = await serve(t, env);
      // The runner has no option for a token.
      const url = await proxy(t, () => server, AUTHORIZED);
      const chosen = ["--spec-version", revision, "--scenario", scenario];
      const flags = ["server", "--url", url.href, "--expected-failures", "baseline.yml", ...chosen];
      assert.match(await passes("conformance", flags, env), /Passed: [1-9]/);
    });
  }
}

for (const era of ["legacy", "modern"]) {
  test(`the inspector finds no fault in the ${era} schemas`, async (t) => {
    const flags = ["--cli", BINARY, "--protocol-era", era, "--method", "tools/list", "--strict"];
    assert.match(await passes("mcp-inspector", flags, scratch(t).env), /filler_status/);
  });
}
