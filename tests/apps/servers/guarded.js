// A streamable HTTP server behind the SDK's OAuth router, which approves every request at once
// (or, with DENY, none). Refresh tokens work once. It has one client registered ahead, `known`.
// It refuses tokens without the scope NEEDS. With BARE, only its issuer lists scopes. With APART,
// only the answer to a POST says where its metadata is, and the issuer is another origin.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import {
  InvalidGrantError,
  InvalidTokenError,
} from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import {
  getOAuthProtectedResourceMetadataUrl,
  mcpAuthRouter,
} from "@modelcontextprotocol/sdk/server/auth/router.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import express from "express";

const known = {
  client_id: "known",
  client_secret: "known-secret",
  redirect_uris: ["http://127.0.0.1/callback"],
};
const clients = new Map([["known", known]]);
const challenges = new Map();
const access = new Map([["access-fixed-token", "header"]]);
const refresh = new Set();
let granted = [];
let refreshes = 0;

function issue(client) {
  const tokens = {
    access_token: `access-${randomUUID()}`,
    refresh_token: `refresh-${randomUUID()}`,
  };
  access.set(tokens.access_token, client.client_id);
  refresh.add(tokens.refresh_token);
  return { ...tokens, token_type: "Bearer", expires_in: 3600 };
}

const provider = {
  clientsStore: {
    getClient: (id) => clients.get(id),
    registerClient: (client) => clients.set(client.client_id, client).get(client.client_id),
  },
  async authorize(_client, { codeChallenge, redirectUri, scopes, state }, response) {
    granted = scopes;
    const code = randomUUID();
    challenges.set(code, codeChallenge);
    const answer = process.env.DENY ? { error: "access_denied" } : { code };
    response.redirect(`${redirectUri}?${new URLSearchParams({ ...answer, state })}`);
  },
  challengeForAuthorizationCode: async (_client, code) => challenges.get(code),
  exchangeAuthorizationCode: async (client) => issue(client),
  async exchangeRefreshToken(client, token) {
    if (!refresh.delete(token)) throw new InvalidGrantError("unknown refresh token");
    refreshes++;
    return issue(client);
  },
  async verifyAccessToken(token) {
    if (!access.has(token)) throw new InvalidTokenError("unknown token");
    return {
      token,
      clientId: access.get(token),
      scopes: granted,
      expiresAt: Date.now() / 1000 + 60,
    };
  },
};

async function serve(request, response) {
  const server = new McpServer({ name: "guarded", version: "1" });
  const add = (name, run) =>
    server.registerTool(name, {}, () => ({ content: [{ type: "text", text: run() }] }));
  add(
    "whoami",
    () => `client ${request.auth.clientId}, token ${request.auth.token}, ${refreshes} refreshes`,
  );
  add("expire", () => {
    access.clear();
    return "expired";
  });
  add("revoke", () => {
    access.clear();
    refresh.clear();
    return "revoked";
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
}

const issuer = express();
// This bypasses the preloaded `listen`, which would print this port too.
const other = net.Server.prototype.listen.call(http.createServer(issuer), 0, "127.0.0.1");
await once(other, "listening");

const app = express();
const listener = app.listen();
listener.on("listening", () => {
  const { APART, BARE, NEEDS } = process.env;
  const issuerUrl = new URL(`http://127.0.0.1:${(APART ? other : listener).address().port}`);
  const resourceServerUrl = new URL(`http://127.0.0.1:${listener.address().port}/mcp`);
  const resourceMetadataUrl = APART
    ? `${resourceServerUrl}/about`
    : getOAuthProtectedResourceMetadataUrl(resourceServerUrl);
  if (APART || BARE) {
    const metadata = { resource: resourceServerUrl, authorization_servers: [issuerUrl] };
    app.get(new URL(resourceMetadataUrl).pathname, (_request, response) => response.json(metadata));
  }
  (APART ? issuer : app).use(
    mcpAuthRouter({ provider, issuerUrl, resourceServerUrl, scopesSupported: ["notes"] }),
  );
  const guard = requireBearerAuth({
    verifier: provider,
    resourceMetadataUrl,
    requiredScopes: NEEDS ? [NEEDS] : [],
  });
  app[APART ? "post" : "use"]("/mcp", guard);
  app.post(
    "/mcp",
    express.json(),
    (request, response, next) => void serve(request, response).catch(next),
  );
  app.all("/mcp", (_request, response) => response.sendStatus(405));
});
