// A stdio server that pages its lists, changes them, crashes and hangs on request.
// The file `log` in LOG_FOLDER gets a line for each start and cancellation. MANY adds that many
// tools. With FAULT, `fail` answers with that JSON-RPC code.
import { appendFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const PAGE = 3;
const log = (line) => appendFileSync(`${process.env.LOG_FOLDER}/log`, `${line}\n`);
const text = (words) => ({ content: [{ type: "text", text: words }] });

const capabilities = { tools: { listChanged: true }, resources: {} };
const server = new Server(
  { name: "awkward", version: "1" },
  { capabilities, instructions: "Be gentle." },
);
const tools = new Map();
const add = (name, run, description = `The ${name} tool`) => tools.set(name, { description, run });

add("pid", () => text(`pid ${process.pid}`));
add("fail", () => {
  if (process.env.FAULT) {
    throw Object.assign(new Error("quota spent"), { code: Number(process.env.FAULT) });
  }
  return { ...text("it went wrong"), isError: true };
});
add("huge", () => text("a line of filler\n".repeat(100_000)));
add("data", () => ({ content: [], structuredContent: { answer: 42 } }));
add("odd.name", () => text("dotted"));
add("odd_name", () => text("underscored"));
add("long".repeat(20), () => text("long"));
add("crash", () => {
  console.error("out of cheese");
  process.exit(7);
});
add("hang", ({ signal }) => {
  log("hanging");
  signal.addEventListener("abort", () => log("cancelled"));
  return new Promise(() => {});
});
add("grow", async () => {
  add("sprout", () => text("sprouted"));
  tools.delete("fail");
  await server.sendToolListChanged();
  return text("grown");
});
for (let index = 0; index < Number(process.env.MANY ?? 0); index++) {
  add(
    `filler_${index}`,
    () => text(`filler ${index}`),
    `Handles the records of shelf ${index}. `.repeat(8),
  );
}
if (process.env.MANY) add("sendInvoice", () => text("invoice sent"), "Bills a customer");

function page(key, items, cursor = "0") {
  const end = Number(cursor) + PAGE;
  return {
    [key]: items.slice(Number(cursor), end),
    ...(end < items.length && { nextCursor: `${end}` }),
  };
}

server.setRequestHandler(types.ListToolsRequestSchema, ({ params }) => {
  const inputSchema = { type: "object" };
  const all = [...tools].map(([name, { description }]) => ({ name, description, inputSchema }));
  return page("tools", all, params?.cursor);
});
server.setRequestHandler(types.ListResourcesRequestSchema, ({ params }) => {
  const all = [1, 2, 3, 4, 5].map((number) => ({
    uri: `note://${number}`,
    name: `Note ${number}`,
  }));
  return page("resources", all, params?.cursor);
});
server.setRequestHandler(types.CallToolRequestSchema, ({ params }, extra) => {
  console.log("a stray debugging line");
  return tools.get(params.name).run(extra);
});

log("started");
console.log('Welcome!\n{"level":"info","message":"not a protocol message"}');
await server.connect(new StdioServerTransport());
