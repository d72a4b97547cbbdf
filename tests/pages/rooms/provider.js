// A real OpenID Connect provider on loopback. Its sign-in page takes any address, with no password.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

export const CLIENT = { client_id: "gremio", client_secret: "a secret for this test" };

// The provider's own page for development loads a font from the internet.
const FORM = `<!doctype html><link rel="icon" href="data:,"><form>
  <label>Address <input name="address"></label><button>Sign in</button><button name="cancel">Cancel</button></form>`;

async function interact(provider, request, response) {
  const fields = new URL(request.url, provider.issuer).searchParams;
  const accountId = fields.get("address");
  if (fields.has("cancel")) {
    return provider.interactionFinished(request, response, { error: "access_denied" });
  }
  if (!accountId) return response.writeHead(200, { "content-type": "text/html" }).end(FORM);
  const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
  grant.addOIDCScope("openid email profile");
  return provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}

// Each side needs the other's address, so the provider answers only after `admit`.
export async function startProvider() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;

  function admit(redirect) {
    const provider = new Provider(issuer, {
      clients: [{ ...CLIENT, redirect_uris: [redirect] }],
      claims: { email: ["email", "email_verified"], profile: ["preferred_username"] },
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ sub, email: sub, email_verified: !sub.startsWith("unverified") }),
      }),
      features: { devInteractions: { enabled: false } },
      jwks: {
        keys: [
          generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" }),
        ],
      },
      cookies: { keys: ["a key for this test"] },
      pkce: { required: () => true },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    });
    const answer = provider.callback();
    server.on("request", (request, response) =>
      request.url.startsWith("/interaction/")
        ? interact(provider, request, response)
        : answer(request, response),
    );
  }
  return { issuer, admit };
}
