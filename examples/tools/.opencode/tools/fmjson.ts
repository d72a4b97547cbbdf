import { resolve } from "node:path";
import { tool } from "@opencode-ai/plugin";
import { parse } from "yaml";

const HEADER = /^---[ \t]*\r?\n(.*?)^---[ \t]*\r?$/ms;

export default tool({
  description: "Return a Markdown file's YAML header as JSON, without its body",
  args: {
    path: tool.schema.string().describe("The Markdown file"),
  },
  async execute({ path }, context) {
    const header = HEADER.exec(await Bun.file(resolve(context.directory, path)).text());
    // Rules further down the file enclose a part of the body, not a header.
    const yaml = header?.index === 0 ? header[1] : undefined;
    return JSON.stringify(parse(yaml ?? "") ?? {});
  },
});
