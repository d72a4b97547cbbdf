// A scripted model on loopback, which speaks OpenAI's streamed chat completions.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

// A promise that a script waits on in mid-reply, until the test calls its `open`.
export function gate() {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(promise, { open: resolve });
}

// A reply is a list of pieces: text, a gate, or a call such as `{ tool: "read", path: "a.txt" }`.
async function stream(response, pieces, usage, serial) {
  const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  let calls = 0;
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const piece of pieces) {
    if (piece instanceof Promise) await piece;
    else if (typeof piece === "string") {
      send({ choices: [{ index: 0, delta: { content: piece } }] });
    } else {
      const { tool, ...input } = piece;
      const call = { index: calls++, id: `call-${serial}-${calls}`, type: "function" };
      send({
        choices: [
          {
            index: 0,
            delta: {
              tool_calls: [{ ...call, function: { name: tool, arguments: JSON.stringify(input) } }],
            },
          },
        ],
      });
    }
  }
  send({ choices: [{ index: 0, delta: {}, finish_reason: calls ? "tool_calls" : "stop" }], usage });
  response.end("data: [DONE]\n\n");
}

export async function startModel() {
  const scripts = new Map();
  const requests = [];
  const server = createServer(async (request, response) => {
    // Gremio also asks a local server which models it has.
    if (!request.url.endsWith("/chat/completions")) return response.writeHead(404).end();
    const body = await json(request);
    const text = body.messages
      .flatMap(({ content }) => content ?? [])
      .map((part) => part.text ?? part)
      .join("\n");
    const agent = /You are `([^`]+)`, in a room/.exec(text)?.[1];
    const images = body.messages
      .flatMap(({ content }) => content ?? [])
      .flatMap((part) => part.image_url?.url ?? []);
    requests.push({ agent, text, images });
    const pieces = scripts.get(agent)?.shift();
    if (!pieces) {
      return response
        .writeHead(400)
        .end(JSON.stringify({ error: { message: `no reply is scripted for ${agent}` } }));
    }
    const tokens = Math.ceil(JSON.stringify(body).length / 4);
    await stream(
      response,
      pieces,
      { prompt_tokens: tokens, completion_tokens: 40, cost: tokens * 3e-6 },
      requests.length,
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    script: (agent, ...replies) => scripts.set(agent, [...(scripts.get(agent) ?? []), ...replies]),
    lastRequest: (agent) => requests.findLast((one) => one.agent === agent)?.text,
    imagesSent: (agent) => requests.filter((one) => one.agent === agent).map((one) => one.images),
    stop: () => server.close().closeAllConnections(),
  };
}
