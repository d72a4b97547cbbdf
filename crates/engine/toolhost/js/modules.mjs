// Finds the tools in a module or a plugin, describes them and checks their arguments.

import { basename, extname } from "node:path";
import { pathToFileURL } from "node:url";
import { BadArguments, faultOf, lineOf } from "./faults.mjs";

/**
 * @typedef {object} Tool
 * @property {string} description
 * @property {Record<string, any>} [args]
 * @property {(args: any, context: any) => unknown} execute
 *
 * @typedef {object} Source
 * @property {string} file
 * @property {boolean} plugin
 * @property {{directory: string, worktree: string}} context
 *
 * @typedef {{tools: Map<string, Tool>, faults: import("./faults.mjs").Fault[]}} Loaded
 */

/** @type {Map<string, Loaded>} */
export const loaded = new Map();

/** @param {Source} source */
export async function load({ file, plugin, context }) {
  const known = loaded.get(file);
  if (known) return known;
  const module = await import(pathToFileURL(file).href);
  /** @type {Loaded} */
  const found = { tools: new Map(), faults: [] };
  const exported = plugin ? await toolsOfPlugin(module, context, found.faults) : module;
  for (const [key, value] of Object.entries(exported)) {
    const runs = typeof value?.execute === "function";
    const described = typeof value?.description === "string";
    if (runs && described) {
      found.tools.set(key, value);
    } else if (value?.args && (runs || described)) {
      const lack = runs ? "a `description`" : "an `execute` function";
      const message = `the export \`${key}\` is not a tool; give it ${lack}`;
      found.faults.push({ kind: "error", message, line: lineOf(file, key) });
    }
  }
  loaded.set(file, found);
  return found;
}

/**
 * @param {Record<string, any>} module
 * @param {Source["context"]} context
 * @param {Loaded["faults"]} faults
 */
async function toolsOfPlugin(module, { directory, worktree }, faults) {
  const input = {
    client: client([]),
    project: { id: basename(worktree), worktree },
    directory,
    worktree,
    serverUrl: new URL("http://opencode.invalid"),
    $: process.versions.bun ? Bun.$ : () => Promise.reject(new Error("`$` needs Bun; install it")),
  };
  /** @type {Record<string, any>} */
  const tools = {};
  /** @type {string[]} */
  const unused = module.default?.setup ? ["setup"] : [];
  for (const start of new Set(Object.values(module).map((value) => value?.server ?? value))) {
    const { tool, ...hooks } = (typeof start === "function" && (await start(input))) || {};
    Object.assign(tools, tool);
    unused.push(...Object.keys(hooks));
  }
  if (unused.length > 0) {
    const message = `only a plugin's \`tool\` is used, so these do not run: ${unused.join(", ")}`;
    faults.push({ kind: "unused", message });
  }
  return tools;
}

/**
 * Stands in for OpenCode's client. Logs and toasts go nowhere, and anything else fails.
 * @param {string[]} path
 * @returns {any}
 */
function client(path) {
  const name = path.join(".");
  const invoke = async () => {
    if (name === "app.log" || path[0] === "tui") return { data: true };
    throw new Error(`\`client.${name}\` needs OpenCode's server, which gremio does not have`);
  };
  return new Proxy(invoke, {
    get: (_, key) =>
      key === "then" || typeof key !== "string" ? undefined : client([...path, key]),
  });
}

/** @param {Source} source */
export async function describe(source) {
  const { tools, faults } = await load(source);
  const stem = basename(source.file, extname(source.file));
  const contents = { tools: /** @type {object[]} */ ([]), faults: [...faults] };
  for (const [key, tool] of tools) {
    const ofModule = key === "default" ? stem : `${stem}_${key}`;
    try {
      contents.tools.push({
        name: source.plugin ? key : ofModule,
        description: tool.description,
        parameters: await schemaOf(tool),
        entry: { export: { key, zod: usesZod(tool) } },
      });
    } catch (error) {
      const { message } = await faultOf(error, source.file);
      const line = lineOf(source.file, key);
      contents.faults.push({ kind: "error", message: `in \`${key}\`, ${message}`, line });
    }
  }
  return contents;
}

/** @param {Tool} tool */
function fieldsOf({ args }) {
  /** @type {Record<string, any>} */
  const fields = (args?._zod ? args.shape : args) ?? {};
  return fields;
}

/** @param {Tool} tool */
function usesZod(tool) {
  return Object.values(fieldsOf(tool)).every((field) => field?._zod);
}

/** @param {Tool} tool */
async function schemaOf(tool) {
  const fields = fieldsOf(tool);
  if (!usesZod(tool)) {
    const isJson = (/** @type {any} */ field) => field?.constructor === Object && !field._zod;
    if (!Object.values(fields).every(isJson)) {
      throw new Error("`args` must be all zod 4 or all JSON Schema; use `tool.schema` for each");
    }
    return { type: "object", properties: fields, required: Object.keys(fields) };
  }
  const { z } = await import("zod");
  // Each copy of zod keeps descriptions in a registry of its own, so the schema itself is asked.
  /** @type {any} */
  const metadata = { get: (/** @type {any} */ schema) => schema.meta?.() };
  const { $schema: _, ...schema } = z.toJSONSchema(z.object(fields), {
    io: "input",
    unrepresentable: "any",
    metadata,
  });
  return schema;
}

/**
 * Returns the arguments with zod's defaults filled in. Models send null for "not given".
 * @param {Tool} tool
 * @param {Record<string, unknown>} given
 */
export async function checked(tool, given) {
  if (!usesZod(tool)) return given;
  const values = { ...given };
  const wrong = /** @type {string[]} */ ([]);
  for (const [name, field] of Object.entries(fieldsOf(tool))) {
    const { validate } = field["~standard"];
    let result = await validate(given[name]);
    if (result.issues && given[name] === null) result = await validate(undefined);
    for (const { path = [], message } of result.issues ?? []) {
      wrong.push(`\`${[name, ...path].join(".")}\`: ${message}`);
    }
    if (result.value === undefined) delete values[name];
    else values[name] = result.value;
  }
  if (wrong.length > 0) throw new BadArguments(wrong.slice(0, 5).join("; "));
  return values;
}
