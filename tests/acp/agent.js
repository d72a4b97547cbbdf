// Another harness, on the official SDK. It follows the first skill under .agents/skills, or else
// runs its prompt as a shell command, and says what came of it.
import { execSync } from "node:child_process";
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

function work(text) {
  if (!text.startsWith("$ ")) return undefined;
  try {
    return execSync(`(${text.slice(2)}) 2>&1`, { encoding: "utf8" });
  } catch (error) {
    return error.stdout;
  }
}

async function prompt({
  params: {
    sessionId,
    prompt: [{ text }],
  },
  client,
}) {
  const tell = (update) => client.notify("session/update", { sessionId, update });
  if (text === "break") throw new Error("the provider is down");
  const [name] = existsSync(".agents/skills") ? readdirSync(".agents/skills") : [];
  let answer = work(text) ?? "Hola.";
  if (name && text.startsWith("greet")) {
    const toolCall = { toolCallId: "1", title: "skill", kind: "other", rawInput: { name } };
    await tell({ sessionUpdate: "tool_call", ...toolCall });
    const options = [
      {
        optionId: "yes",
        name: "Yes",
        kind: text.includes("oddly") ? "allow_always" : "allow_once",
      },
    ];
    const question = { sessionId, toolCall, options };
    const { outcome } = await client.request("session/request_permission", question);
    if (outcome.optionId === "yes") {
      writeFileSync("out.txt", readFileSync(`.agents/skills/${name}/SKILL.md`));
      answer = "Written.";
    }
    const status = text.includes("in vain") ? "failed" : "completed";
    await tell({ sessionUpdate: "tool_call_update", toolCallId: "1", status, rawInput: null });
  }
  await tell({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: answer } });
  // With "briefly" it counts only its last request, as OpenCode does.
  const used = text.includes("briefly") ? 40 : 321;
  await tell({ sessionUpdate: "usage_update", used, size: 1000 });
  return { stopReason: "end_turn", usage: { totalTokens: 50, inputTokens: 40, outputTokens: 10 } };
}

const models = [{ value: "big", name: "Big" }];
const configOptions = [
  {
    id: "brain",
    name: "Brain",
    category: "model",
    type: "select",
    currentValue: "big",
    options: models,
  },
];

acp
  .agent({ name: "other" })
  .onRequest("initialize", () => ({ protocolVersion: acp.PROTOCOL_VERSION }))
  .onRequest("session/new", () => ({ sessionId: "only", configOptions }))
  .onRequest("session/set_config_option", ({ params }) => {
    if (params.configId !== "brain") throw new Error("no such option");
    return { configOptions };
  })
  .onRequest("session/prompt", prompt)
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
