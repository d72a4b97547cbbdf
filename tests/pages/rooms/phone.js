// The page on a phone, in Spanish, on examples/tienda. Usage: node phone.js BINARY
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { assertUsable, follow, PHONE, press, sees } from "./checks.js";
import { onStage } from "./stage.js";

const DTO = "src/main/java/com/example/tienda/pedido/PedidoDto.java";
const WORDS = new URL("../../../crates/apps/server/page/words/", import.meta.url);

// The type checker finds a phrase with no translation, but not one that has lost a hole.
async function translationsKeepTheirHoles() {
  const holes = (text) => [...text.matchAll(/\{\w+\}/g)].map(String).sort();
  for (const name of ["library", "live", "pages", "room"]) {
    const { [name]: phrases } = await import(new URL(`es-${name}.js`, WORDS));
    for (const [english, spanish] of Object.entries(phrases)) {
      assert.deepEqual(holes(spanish), holes(english), english);
    }
  }
}

async function open(page, link, text) {
  await press(page, "Mostrar las salas");
  await follow(page, link);
  await sees(page, text);
  await assertUsable(page);
}

async function talk(stage, page) {
  stage.model.script(
    "build",
    [{ tool: "edit", path: DTO, old: "    Cliente cliente,", new: "    Long clienteId," }],
    [{ tool: "write", path: ".env", content: `CLAVE=${"x".repeat(90)}\n` }],
    [
      `Hecho, @frontend: ${"muy".repeat(40)} bien.\n\n| ${"Columna | ".repeat(9)}\n|${"---|".repeat(9)}\n\n\`\`\`\n${"ancho ".repeat(30)}\n\`\`\``,
    ],
  );
  await page.locator("#composer").fill("/");
  await sees(page, "Quitar un adjunto");
  await assertUsable(page);
  await page.locator("#composer").fill("Arregla @PedidoD");
  await page.getByRole("option", { name: "PedidoDto.java" }).tap();
  await press(page, "Enviar");
  await sees(page, "build pide usar write");
  await assertUsable(page);
  await press(page, "Permitir una vez");
  await sees(page, "frontend lo permitió una vez");
  await page.getByRole("log").getByRole("table").waitFor();
  await assertUsable(page);
  await press(page, "Miembros y adjuntos");
  await page.getByText("Estructura").tap();
  await sees(page.locator(".panel pre"), "PedidoDto");
  await assertUsable(page);
}

async function browse(page) {
  await press(page, "Mostrar las salas");
  await assertUsable(page);
  await press(page, "Cerrar");
  await open(page, "Bandeja de entrada", "Hecho, @frontend");
  await open(page, "Biblioteca", "controladores-rest");
  await follow(page, "controladores-rest");
  await sees(page, "Equipada en");
  await assertUsable(page);
  await press(page, "Bifurcar controladores-rest");
  await sees(page, "Coste en tokens");
  await assertUsable(page);
  await press(page, "Cancelar");
  await follow(page, "Mercados");
  await sees(page, "Aún no hay mercados");
  await open(page, "Ajustes", "Este navegador");
}

async function choicesOutliveAReload(page) {
  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await ground();
  await page.getByLabel("Tema").selectOption("dark");
  await page.getByLabel("Idioma").selectOption("en");
  await page.reload();
  await sees(page, "This browser");
  assert.equal(await page.locator("html").getAttribute("lang"), "en");
  assert.notEqual(await ground(), light);
}

await translationsKeepTheirHoles();
await onStage(async (stage) => {
  cpSync(new URL("../../../examples/tienda", import.meta.url), join(stage.top, "project"), {
    recursive: true,
  });
  await stage.serve();
  const backend = await stage.person("backend");
  const { id: room } = await backend.api("POST", "rooms", {
    title: "El endpoint de pedidos y todo lo que arrastra",
    agents: ["build"],
  });
  const page = await stage.visit((await backend.api("POST", "invitations", { room })).url, {
    ...PHONE,
    locale: "es-ES",
  });
  await page.getByLabel("Tu nombre").fill("backend");
  await press(page, "Entrar");
  await sees(page, "Ese nombre ya está en uso.");
  assert.equal(await page.locator("html").getAttribute("lang"), "es");
  await assertUsable(page);
  await page.getByLabel("Tu nombre").fill("frontend");
  await press(page, "Entrar");
  await talk(stage, page);
  await browse(page);
  await choicesOutliveAReload(page);
  // Two refusals are expected: a name is needed, and the first name is taken.
  stage.assertQuiet({ refusals: /409/ });
});
