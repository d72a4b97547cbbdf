// Takes the README's picture: a room on examples/tienda, with a scripted model.
// Usage: node rooms/screenshot.js BINARY ../../docs/rooms.png
// It looks as it should with the fonts Inter and JetBrains Mono (Debian: fonts-inter,
// fonts-jetbrains-mono).
import { cpSync } from "node:fs";
import { join } from "node:path";
import { follow, loses, sees } from "./checks.js";
import { onStage } from "./stage.js";

const DTO = "src/main/java/com/example/tienda/pedido/PedidoDto.java";

await onStage(async (stage) => {
  cpSync(new URL("../../../examples/tienda", import.meta.url), join(stage.top, "project"), {
    recursive: true,
  });
  await stage.serve();
  const backend = await stage.person("backend");
  const open = async (title, agents) => (await backend.api("POST", "rooms", { title, agents })).id;
  const release = await open("Release notes", []);
  const catalogue = await open("Product catalogue", []);
  const room = await open("Orders endpoint", ["build", "revisor-dtos"]);
  const frontend = await stage.person("frontend", backend, { room });
  const post = (person, id, text) =>
    person.api("POST", `rooms/${id}/messages`, { text, invite: true });
  for (const id of [release, catalogue]) {
    await backend.api("PUT", `rooms/${id}/people/frontend`, { role: "member" });
  }

  stage.model.script(
    "revisor-dtos",
    [{ tool: "read", path: DTO }],
    [`FAIL\n${DTO}:10-10:cliente is a JPA entity; use its id.`],
    ["PASS"],
  );
  stage.model.script(
    "build",
    [{ tool: "edit", path: DTO, old: "    Cliente cliente,", new: "    Long clienteId," }],
    ["An order now carries `clienteId`, and no entity. @revisor-dtos, check it again."],
  );
  const page = await stage.signIn(backend, { viewport: { width: 1400, height: 890 } });
  await stage.signIn(frontend);
  for (const visit of stage.visits) {
    await follow(visit.page, "Orders endpoint");
    await sees(visit.page, "brought build");
  }
  await post(frontend, catalogue, "@backend can prices come with their currency?");
  await post(
    frontend,
    room,
    `Orders come back with the whole customer inside. @revisor-dtos is @${DTO} right?`,
  );
  await sees(page, "1 finding");
  await post(backend, room, "@build fix that, following @controladores-rest");
  await sees(page, "PASS");
  await loses(page, /is working|Working…/);
  await loses(page, "come with their currency");
  await page.getByText("Context", { exact: true }).first().click();
  await sees(page, "System prompt");
  await page.locator("#composer").fill("@frontend the field is clienteId now");
  await page.screenshot({ path: process.argv[3] });
});
