// A server that speaks only revision 2026-07-28, over stdio or, given `http`, over HTTP.
import http from "node:http";
import { Readable } from "node:stream";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

function create() {
  const server = new McpServer({ name: "modern", version: "1" });
  const add = (name, run) =>
    server.registerTool(name, {}, () => ({ content: [{ type: "text", text: run() }] }));
  add("grow", () => {
    add("sprout", () => "sprouted");
    return "grown";
  });
  return server;
}

if (process.argv[2] === "http") {
  const handler = createMcpHandler(create, { legacy: "reject" });
  const serve = async (incoming, outgoing) => {
    const { method, headers, url } = incoming;
    const body = method === "POST" ? Buffer.concat(await incoming.toArray()) : undefined;
    const response = await handler.fetch(
      new Request(`http://${headers.host}${url}`, { method, headers, body }),
    );
    outgoing.writeHead(response.status, Object.fromEntries(response.headers));
    Readable.from(response.body ?? []).pipe(outgoing);
  };
  http.createServer(serve).listen();
} else {
  serveStdio(create, { legacy: "reject" });
}
