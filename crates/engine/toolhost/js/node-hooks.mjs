// Gives Node what Bun has already: NODE_PATH for ES modules, and imports without an extension.

import { pathToFileURL } from "node:url";

const folders = (process.env.NODE_PATH ?? "").split(":").filter(Boolean);

/** @type {import("node:module").ResolveHook} */
export async function resolve(specifier, context, next) {
  const { parentURL } = context;
  try {
    return await next(specifier, context);
  } catch (error) {
    const others = specifier.startsWith(".")
      ? [".js", ".mjs", "/index.js"].map((end) => [specifier + end, parentURL])
      : folders.map((folder) => [specifier, pathToFileURL(folder).href]);
    for (const [name = "", from] of others) {
      try {
        return await next(name, { ...context, parentURL: from });
      } catch {
        // The first error names the file that imports it.
      }
    }
    throw error;
  }
}
