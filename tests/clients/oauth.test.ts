// The official client finds the authorization server, registers, signs in and fills a row.
// tests/it/http/official_client.rs runs this, and hosts the fakes of Google.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Client,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { ABOUT, fillRow, proxy, serve } from "./rig.ts";

/** Never dialled: the browser stops when it is sent here. */
const REDIRECT = "https://app.example/back";

class Memory implements OAuthClientProvider {
  redirectUrl = REDIRECT;
  clientMetadata = {
    client_name: ABOUT.name,
    redirect_uris: [REDIRECT],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: "none",
  };
  client?: StoredOAuthClientInformation;
  held?: StoredOAuthTokens;
  discovered?: OAuthDiscoveryState;
  verifier = "";
  page?: URL;

  clientInformation = () => this.client;
  tokens = () => this.held;
  discoveryState = () => this.discovered;
  codeVerifier = () => this.verifier;

  saveClientInformation(client: StoredOAuthClientInformation): void {
    this.client = client;
  }
  saveTokens(tokens: StoredOAuthTokens): void {
    this.held = tokens;
  }
  saveDiscoveryState(state: OAuthDiscoveryState): void {
    this.discovered = state;
  }
  saveCodeVerifier(verifier: string): void {
    this.verifier = verifier;
  }
  redirectToAuthorization(page: URL): void {
    this.page = page;
  }
}

/** Agrees on the consent page, and follows the redirects until one leads back to the client. */
async function browse(page: URL): Promise<URL> {
  const consent = await fetch(page, { redirect: "manual" });
  const html = await consent.text();
  const request = /name="request" value="([^"]+)"/.exec(html)?.[1] ?? assert.fail(html);
  const cookie = consent.headers.get("set-cookie")?.split(";")[0] ?? assert.fail("no cookie");
  const body = new URLSearchParams({ request, decision: "allow" });
  const visit = { redirect: "manual", headers: { cookie } } as const;
  let reply = await fetch(new URL("/authorize", page), { ...visit, method: "POST", body });
  for (;;) {
    const next = new URL(reply.headers.get("location") ?? assert.fail(await reply.text()));
    if (next.href.startsWith(REDIRECT)) return next;
    assert.equal(next.hostname, "127.0.0.1");
    reply = await fetch(next, visit);
  }
}

for (const mode of ["legacy", "auto"] as const) {
  test(`a client in ${mode} mode signs in, renews its token and fills a row`, async (t) => {
    // The proxy stands for a tunnel, whose address is known before the server starts.
    const url: URL = await proxy(t, () => server, {});
    const server = await serve(t, process.env, [
      "--public-url",
      url.origin,
      "--allow",
      "team.example",
    ]);
    const memory = new Memory();
    const transport = () => new StreamableHTTPClientTransport(url, { authProvider: memory });
    const newClient = () => new Client(ABOUT, { versionNegotiation: { mode } });

    const refused = transport();
    await assert.rejects(newClient().connect(refused), UnauthorizedError);
    await refused.finishAuth((await browse(memory.page ?? assert.fail())).searchParams);

    const client = newClient();
    t.after(() => client.close());
    await client.connect(transport());
    const first = memory.held ?? assert.fail("no tokens");
    memory.held = { ...first, access_token: "run out" };
    await fillRow(client, process.env.SPREADSHEET);
    assert.notEqual(memory.held.refresh_token, first.refresh_token);
  });
}
