// Stands in for a harness: runs the command in its arguments, and talks to it through the official
// client. It takes one order a line on standard input, and reports one event a line on standard
// output. The client checks each result against its schema, and reports any line that is not the
// protocol's.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const report = (event) => console.log(JSON.stringify(event));
const [capabilities, command, ...args] = process.argv.slice(2);
const client = new Client(
  { name: "harness", version: "1" },
  { capabilities: JSON.parse(capabilities) },
);
const transport = new StdioClientTransport({ command, args, env: process.env, stderr: "pipe" });
createInterface({ input: transport.stderr }).on("line", (note) => report({ note }));

const unanswered = [];
if (JSON.parse(capabilities).elicitation) {
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    report({ question: params });
    return new Promise((resolve) => unanswered.push(resolve));
  });
}
client.fallbackNotificationHandler = async ({ method }) => report({ notified: method });
client.onerror = ({ message }) => {
  // The client handles a result before the notifications that it read together with it.
  if (!message.includes("progress notification for an unknown token")) report({ invalid: message });
};
client.onclose = () => report({ closed: true });

await client.connect(transport);
report({ pid: transport.pid, instructions: client.getInstructions() });

const running = new Map();
async function request({ id, method, params }) {
  running.set(id, new AbortController());
  const options = {
    signal: running.get(id).signal,
    onprogress: (progress) => report({ progress }),
  };
  try {
    const given = method === "callTool" ? [params, undefined, options] : [params, options];
    report({ id, result: await client[method](...given) });
  } catch (error) {
    report({ id, error: error.message });
  }
}

const orders = createInterface({ input: process.stdin });
orders.on("close", () => client.close());
orders.on("line", (line) => {
  const order = JSON.parse(line);
  if (order.method) void request(order);
  if (order.cancel) running.get(order.cancel).abort();
  if (order.answer) unanswered.shift()(order.answer);
});
