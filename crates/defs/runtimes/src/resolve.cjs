// Preloaded by Node or Bun, so that the files under GREMIO_SCRIPT_ROOT find the packages beside it.
// ES modules ignore NODE_PATH, and CommonJS would prefer a project's node_modules to it.
const Module = require("node:module");
const { pathToFileURL } = require("node:url");

const root = process.env.GREMIO_SCRIPT_ROOT + "/";
if (!process.versions.bun) {
  const modulePaths = Module._nodeModulePaths;
  Module._nodeModulePaths = function (folder) {
    const own = (folder + "/").startsWith(root) ? [__dirname + "/node_modules"] : [];
    return own.concat(modulePaths.call(this, folder));
  };
}

// Also runs as source text in the hooks' thread, so it closes over nothing.
function redirect({ root, here, names }, specifier, context) {
  const name = specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
  const isOurs = context.parentURL?.startsWith(root) && names.includes(name);
  return isOurs ? { ...context, parentURL: here } : context;
}

const fs = require("node:fs");
const list = (path) => (fs.existsSync(path) ? fs.readdirSync(path) : []);
const names = list(__dirname + "/node_modules").flatMap((name) =>
  name.startsWith("@") ? list(`${__dirname}/node_modules/${name}`).map((it) => `${name}/${it}`) : name,
);
const known = { root: pathToFileURL(root).href, here: pathToFileURL(__filename).href, names };

if (process.versions.bun) {
  const resolve = ({ path, importer }) => {
    const context = { parentURL: importer && pathToFileURL(importer).href };
    if (redirect(known, path, context) === context || Module.isBuiltin(path)) return undefined;
    return { path: Bun.resolveSync(path, __dirname) };
  };
  Bun.plugin({ name: "gremio", setup: (build) => build.onResolve({ filter: /^[^./]/ }, resolve) });
} else if (Module.registerHooks) {
  Module.registerHooks({
    resolve: (specifier, context, next) => next(specifier, redirect(known, specifier, context)),
  });
} else if (Module.register && require("node:worker_threads").isMainThread) {
  const source = `${redirect}
    const known = ${JSON.stringify(known)};
    export const resolve = (specifier, context, next) => next(specifier, redirect(known, specifier, context));`;
  Module.register("data:text/javascript," + encodeURIComponent(source));
}
