// Stands in for an editor: runs the command in its arguments, and talks to it through the official
// client. It takes one order a line on standard input, and reports one event a line on standard
// output. Every line that the agent writes is checked against the SDK's schema, since the client
// itself is lenient.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import Ajv from "ajv/dist/2020.js";

const schema = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json");
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });
ajv.addSchema({ $defs: schema.$defs }, "acp");
const report = (event) => console.log(JSON.stringify(event));

const [command, ...args] = process.argv.slice(2);
const agent = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
agent.on("close", (code) => {
  report({ exit: code });
  process.stdin.destroy();
});
agent.stdin.on("error", () => {});

/** The method of each request that was sent, by its id. */
const methods = new Map();

function fault(line) {
  const message = JSON.parse(line);
  const method = message.method ?? methods.get(message.id);
  const isMeant = ([name, type]) =>
    type["x-method"] === method && name.endsWith("Response") === !message.method;
  const type = message.error ? "Error" : Object.entries(schema.$defs).find(isMeant)[0];
  const value = message.error ?? message.params ?? message.result;
  if (message.jsonrpc !== "2.0") return "it is not JSON-RPC 2.0";
  return ajv.validate(`acp#/$defs/${type}`, value) ? undefined : ajv.errorsText();
}

createInterface({ input: agent.stdout }).on("line", (line) => {
  try {
    const why = fault(line);
    if (why) report({ invalid: line, why });
  } catch (error) {
    report({ invalid: line, why: error.message });
  }
});

const wire = acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout));
const noted = new TransformStream({
  transform(message, controller) {
    if (message.method) methods.set(message.id, message.method);
    controller.enqueue(message);
  },
});
noted.readable.pipeTo(wire.writable).catch(() => {});

const unanswered = [];
const connection = acp
  .client({ name: "editor" })
  .onNotification("session/update", ({ params }) => report(params))
  .onRequest("session/request_permission", ({ params }) => {
    report({ permission: params });
    return new Promise((resolve) => unanswered.push(resolve));
  })
  .onRequest("elicitation/create", ({ params }) => {
    report({ form: params });
    return new Promise((resolve) => unanswered.push(resolve));
  })
  .connect({ readable: wire.readable, writable: noted.writable });

async function request({ id, request: method, params }) {
  const response = await connection.agent.request(method, params).then(
    (result) => ({ id, result }),
    ({ code, message }) => ({ id, error: { code, message } }),
  );
  // The response is reported after the handlers of the updates that came before it have run.
  setImmediate(report, response);
}

const orders = createInterface({ input: process.stdin });
orders.on("close", () => agent.stdin.end());
orders.on("line", (line) => {
  const order = JSON.parse(line);
  if (order.request) void request(order);
  if (order.notify) void connection.agent.notify(order.notify, order.params);
  if (order.outcome) unanswered.pop()({ outcome: order.outcome });
  if (order.form) unanswered.pop()(order.form);
  if (order.bytes) agent.stdin.write(Buffer.from(order.bytes));
  if (order.signal) agent.kill(order.signal);
  if (order.end) agent.stdin.end();
});
