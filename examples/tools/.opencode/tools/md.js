// Two tools, `md_read` and `md_write`. Plain JavaScript, so Node can run them too.

import { readFile, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { tool } from "@opencode-ai/plugin";

const path = tool.schema.string().describe("The Markdown file");
const heading = tool.schema.string().describe("The section's heading, without the # signs");

/**
 * The lines under a heading, up to the next heading of its level or above.
 * @param {string[]} lines
 * @param {string} title
 */
function section(lines, title) {
  let fenced = false;
  const levels = lines.map((line) => {
    if (/^(```|~~~)/.test(line)) fenced = !fenced;
    return fenced ? 0 : (/^(#{1,6}) /.exec(line)?.[1]?.length ?? 0);
  });
  const at = lines.findIndex((line, i) => levels[i] && line.slice(levels[i]).trim() === title);
  const level = levels[at];
  if (!level) return undefined;
  const next = levels.findIndex((other, i) => i > at && other > 0 && other <= level);
  return { start: at + 1, end: next < 0 ? lines.length : next };
}

export const read = tool({
  description: "Read one section of a Markdown file",
  args: { path, heading },
  async execute(args, context) {
    const lines = (await readFile(resolve(context.directory, args.path), "utf8")).split("\n");
    const found = section(lines, args.heading);
    if (!found) throw new Error(`${args.path} has no heading "${args.heading}"`);
    return lines.slice(found.start, found.end).join("\n").trim();
  },
});

export const write = tool({
  description: "Replace one section of a Markdown file, or add it at the end",
  args: { path, heading, text: tool.schema.string().describe("The section's new text") },
  async execute(args, context) {
    const file = resolve(context.directory, args.path);
    await context.ask({ permission: "edit", patterns: [file], always: [], metadata: {} });
    const lines = (await readFile(file, "utf8")).split("\n");
    const found = section(lines, args.heading);
    const body = ["", args.text.trim(), ""];
    if (found) lines.splice(found.start, found.end - found.start, ...body);
    else lines.push(`## ${args.heading}`, ...body);
    await writeFile(file, lines.join("\n"));
    return `${found ? "Replaced" : "Added"} "${args.heading}" in ${args.path}`;
  },
});
