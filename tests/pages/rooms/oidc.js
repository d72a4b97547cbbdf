// Signing in with OpenID Connect. Usage: node oidc.js BINARY
import assert from "node:assert/strict";
import { assertUsable, follow, press, sees } from "./checks.js";
import { CLIENT, startProvider } from "./provider.js";
import { onStage } from "./stage.js";

async function signIn(page, address) {
  // The provider would remember whoever came before.
  await page.context().clearCookies();
  await follow(page, "Continue with single sign-on");
  await page.getByLabel("Address").fill(address);
  await press(page, "Sign in");
}

await onStage(async (stage) => {
  const { issuer, admit } = await startProvider();
  stage.env.GREMIO_OIDC_CLIENT_SECRET = CLIENT.client_secret;
  await stage.serve(
    "--oidc-issuer",
    issuer,
    "--oidc-client-id",
    CLIENT.client_id,
    "--oidc-domain",
    "team.example",
  );
  admit(`${stage.url}api/oidc/callback`);
  const owner = await stage.person("owner");
  const people = async () =>
    (await owner.api("GET", "people")).people.map(({ name, role }) => `${name} ${role}`).sort();
  const { id: room } = await owner.api("POST", "rooms", { title: "Plans", agents: [] });
  const invitation = () => owner.api("POST", "invitations", { room, role: "viewer" });

  const page = await stage.visit(stage.url);
  await follow(page, "Continue with single sign-on");
  await press(page, "Cancel");
  await sees(page, "Signing in did not finish");
  for (const address of ["guest@elsewhere.example", "unverified@team.example"]) {
    await signIn(page, address);
    await sees(page, "You need an invitation");
  }
  await assertUsable(page);

  const revoked = await invitation();
  await page.goto(revoked.url);
  await sees(page, "Welcome to gremio");
  await owner.api("DELETE", `invitations/${revoked.id}`);
  await signIn(page, "guest@elsewhere.example");
  await sees(page, "This link no longer works");
  assert.deepEqual(await people(), ["owner owner"]);

  await page.goto((await invitation()).url);
  await sees(page, "Welcome to gremio");
  await signIn(page, "guest@elsewhere.example");
  await sees(page, "You are a viewer here");
  assert.equal(page.url(), `${stage.url}#/rooms/${room}`);

  const returning = await stage.visit(stage.url);
  await signIn(returning, "guest@elsewhere.example");
  await sees(returning, "You are a viewer here");

  const colleague = await stage.visit(stage.url);
  await signIn(colleague, "backend@team.example");
  await sees(colleague, "Start your first room");
  assert.deepEqual(await people(), ["backend member", "guest viewer", "owner owner"]);
  // The page asks who is signed in, and whether a link needs a name.
  stage.assertQuiet({ refusals: /401|409/, origins: [issuer] });
});
