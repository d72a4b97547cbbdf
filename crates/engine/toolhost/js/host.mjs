// The process in which TypeScript and JavaScript tools run. It serves one request at a time.

import { question, requests, send } from "./channel.mjs";
import { faultOf, frames } from "./faults.mjs";
import { checked, describe, load, loaded } from "./modules.mjs";
import { fetchFor, relayFetch } from "./relay.mjs";
import { outputOf } from "./results.mjs";

/**
 * @typedef {object} Work
 * @property {any} request
 * @property {AbortController} controller
 * @property {(error: unknown) => void} fail
 */

/** @type {Work | undefined} */
let current;

/** @param {Work} work */
async function call(work) {
  const { request, controller } = work;
  const tool = (await load(request)).tools.get(request.key);
  if (!tool) throw new Error(`the file no longer has the tool \`${request.key}\``);
  const reported = {};
  const context = {
    ...request.context,
    extra: {},
    abort: controller.signal,
    metadata: (/** @type {object} */ update) => void Object.assign(reported, update),
    /** @param {{permission: string, patterns?: string[]}} wanted */
    async ask({ permission, patterns = [] }) {
      if (current !== work) throw new Error("the call has ended");
      const subjects = [patterns].flat().map(String);
      await question({ type: "ask", permission: String(permission), patterns: subjects });
    },
  };
  const result = await tool.execute(await checked(tool, request.arguments), context);
  return outputOf(result, reported);
}

/** @param {Work} work */
async function perform(work) {
  const { request } = work;
  if (request.type === "describe") return { type: "described", ...(await describe(request)) };
  if (request.type === "fetch") {
    return { type: "fetched", response: await fetchFor(request.request) };
  }
  return { type: "done", ...(await call(work)) };
}

/** @param {any} request */
async function serve(request) {
  const directory = process.cwd();
  try {
    const reply = await new Promise((resolve, fail) => {
      current = { request, controller: new AbortController(), fail };
      perform(current).then(resolve, fail);
    });
    current = undefined;
    send(reply);
  } catch (error) {
    current = undefined;
    send({ type: "failed", fault: await faultOf(error, request.file) });
  }
  if (process.cwd() !== directory) process.chdir(directory);
}

/**
 * An error outside any promise fails the work under way, unless another tool left it behind.
 * @param {unknown} error
 */
function onStray(error) {
  const files = frames(error).map(({ file }) => file);
  const isOthers = !files.includes(current?.request.file) && files.some((file) => loaded.has(file));
  if (current && !isOthers) current.fail(error);
  else console.error(error);
}

process.on("uncaughtException", onStray);
process.on("unhandledRejection", onStray);
if (!process.versions.bun) {
  (await import("node:module")).register("./node-hooks.mjs", import.meta.url);
}
relayFetch(() => current?.request.type === "call" && !current.request.online);

for await (const request of requests()) {
  if (request.type === "abort") current?.controller.abort();
  else serve(request);
}
process.exit(0);
