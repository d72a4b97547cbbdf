// Turns whatever was thrown into a message with a file and a line.

import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

/**
 * @typedef {object} Fault
 * @property {"error" | "package" | "arguments" | "unused"} kind
 * @property {string} message
 * @property {string} [file]
 * @property {number} [line]
 */

const OWN_FOLDER = dirname(fileURLToPath(import.meta.url));
const FRAME = /^\s+at (?:.*?\(|async )?((?:file:\/\/)?\/.*?):(\d+):\d+\)?$/gm;
const MISSING = /Cannot find (?:package|module) ['"]([^'"]+)['"]/;

export class BadArguments extends Error {}

/**
 * The places in a stack that a tool's author wrote, innermost first.
 * @param {any} error
 */
export function frames(error) {
  return [...String(error?.stack).matchAll(FRAME)]
    .map(([, place = "", line]) => ({
      file: place.startsWith("file:") ? fileURLToPath(place) : place,
      line: Number(line),
    }))
    .filter(({ file }) => !file.startsWith(OWN_FOLDER) && !file.includes("/node_modules/"));
}

/**
 * @param {any} thrown
 * @param {string} file The module that was being loaded or called.
 * @returns {Promise<Fault>}
 */
export async function faultOf(thrown, file) {
  if (thrown instanceof BadArguments) return { kind: "arguments", message: thrown.message };
  // Bun gathers a file's syntax errors, of which the first is the cause of the rest.
  const error = thrown?.errors?.[0]?.position ? thrown.errors[0] : thrown;
  const said = error?.message ?? (await import("node:util")).inspect(error);
  const message = [typeof error === "string" ? error : said, error?.cause?.message, error?.stderr]
    .filter((part) => part?.length)
    .join(": ")
    .slice(0, 100_000);
  const missing = MISSING.exec(message)?.[1];
  if (missing) {
    const importer = error.referrer || /imported from (.+)/.exec(message)?.[1] || file;
    const place = { file: importer, line: lineOf(importer, missing) };
    if (/^[./]/.test(missing)) return { kind: "error", message, ...place };
    return { kind: "package", message: `the package \`${missing}\` is not installed`, ...place };
  }
  const { position } = error ?? {};
  const place =
    position?.line > 0 ? { file: position.file, line: position.line } : frames(error)[0];
  if (!place && error instanceof SyntaxError && !process.versions.bun) {
    return { kind: "error", message, line: await lineByNode(file) };
  }
  return { kind: "error", message, ...place };
}

/**
 * The first line of `file` that holds `text`.
 * @param {string} file
 * @param {string} text
 */
export function lineOf(file, text) {
  try {
    const lines = readFileSync(file, "utf8").split("\n");
    const code = lines.map((line) => (/^\s*(\/\/|\/?\*)/.test(line) ? "" : line));
    return code.findIndex((line) => line.includes(text)) + 1 || undefined;
  } catch {
    return undefined;
  }
}

/**
 * Has Node check a file, since it tells where a module's syntax error is only when it prints one
 * itself.
 * @param {string} file
 */
async function lineByNode(file) {
  const { spawnSync } = await import("node:child_process");
  const options = { input: readFileSync(file) };
  const { stderr } = spawnSync(process.execPath, ["--input-type=module", "--check"], options);
  return Number(/^\[stdin\]:(\d+)/m.exec(String(stderr))?.[1]) || undefined;
}
