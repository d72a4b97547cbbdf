//! Signing in with OpenID Connect: the code flow, with PKCE. What is pending is kept in a cookie,
//! so any node can finish what another began.

use std::time::Duration;

use gremio_rooms::Identity;
use gremio_sys::http::{self, ClientError};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use oauth2::{CsrfToken, PkceCodeChallenge, PkceCodeVerifier};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Url, form_urlencoded};

const TIMEOUT: Duration = Duration::from_secs(20);

/// The identity provider that people may sign in with.
pub struct Oidc {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// Whoever has a verified address at one of these becomes a member, with no invitation.
    pub domains: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum OidcError {
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    Request(#[from] reqwest::Error),
    #[error("it answered {status}: {body}")]
    Status { status: StatusCode, body: String },
    #[error("its answer is not what OpenID Connect defines")]
    Answer(#[from] serde_json::Error),
    #[error("an address is not valid")]
    Address(#[from] url::ParseError),
    #[error("it calls itself `{0}`, which is not the issuer that was given")]
    OtherIssuer(String),
    #[error("its ID token is not valid")]
    Token(#[from] jsonwebtoken::errors::Error),
    #[error("its ID token is not signed with a key that it publishes")]
    UnknownKey,
    #[error("its answer belongs to another sign-in")]
    OtherSignIn,
}

/// A sign-in that waits for the browser to come back from the provider.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pending {
    pub state: String,
    nonce: String,
    verifier: PkceCodeVerifier,
    pub invitation: Option<String>,
}

/// The provider's discovery document.
#[derive(Deserialize)]
struct Provider {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    userinfo_endpoint: Option<String>,
    jwks_uri: String,
}

#[derive(Deserialize)]
struct Tokens {
    access_token: String,
    id_token: String,
}

/// The provider's keys stay JSON until they are tried, since it may publish kinds that we lack.
#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

/// What an ID token, or the user information endpoint, says of a person.
#[derive(Deserialize)]
struct Claims {
    sub: String,
    #[serde(default)]
    aud: Value,
    nonce: Option<String>,
    email: Option<String>,
    email_verified: Option<bool>,
    preferred_username: Option<String>,
}

impl Oidc {
    /// Starts a sign-in. Returns where to send the browser, and what to keep until it is back.
    pub(crate) async fn begin(
        &self,
        public: &Url,
        invitation: Option<String>,
    ) -> Result<(Url, Pending), OidcError> {
        let provider = self.discover().await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let state = CsrfToken::new_random().into_secret();
        let nonce = CsrfToken::new_random().into_secret();
        let mut url = Url::parse(&provider.authorization_endpoint)?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("redirect_uri", callback(public)?.as_str()),
            ("scope", "openid email profile"),
            ("state", &state),
            ("nonce", &nonce),
            ("code_challenge", challenge.as_str()),
            ("code_challenge_method", "S256"),
        ]);
        Ok((url, Pending { state, nonce, verifier, invitation }))
    }

    /// Asks the provider whom the `code` that it gave the browser stands for.
    pub(crate) async fn finish(
        &self,
        public: &Url,
        pending: Pending,
        code: String,
    ) -> Result<Identity, OidcError> {
        let provider = self.discover().await?;
        let tokens = self.exchange(&provider, public, &pending, &code).await?;
        // The provider is asked for its keys each time, so that it may rotate them.
        let keys = json(request(Method::GET, &provider.jwks_uri)?).await?;
        let mut claims = self.verify(&tokens.id_token, &keys, &pending.nonce)?;
        // Many providers keep all but the subject out of the token.
        if claims.email_verified.is_none()
            && let Some(endpoint) = &provider.userinfo_endpoint
        {
            let asked = request(Method::GET, endpoint)?.bearer_auth(&tokens.access_token);
            let more: Claims = json(asked).await?;
            if more.sub != claims.sub {
                return Err(OidcError::OtherSignIn);
            }
            claims = more;
        }
        Ok(self.identity(&claims))
    }

    async fn discover(&self) -> Result<Provider, OidcError> {
        let url = format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        let provider: Provider = json(request(Method::GET, &url)?).await?;
        if provider.issuer != self.issuer {
            return Err(OidcError::OtherIssuer(provider.issuer));
        }
        Ok(provider)
    }

    async fn exchange(
        &self,
        provider: &Provider,
        public: &Url,
        pending: &Pending,
        code: &str,
    ) -> Result<Tokens, OidcError> {
        let redirect = callback(public)?;
        let mut fields = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", pending.verifier.secret()),
            ("redirect_uri", redirect.as_str()),
        ];
        let mut exchange = request(Method::POST, &provider.token_endpoint)?;
        if let Some(secret) = &self.client_secret {
            // RFC 6749, section 2.3.1, has both parts encoded as a form's values first.
            let encode =
                |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            exchange = exchange.basic_auth(encode(&self.client_id), Some(encode(secret)));
        } else {
            fields.push(("client_id", &self.client_id));
        }
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        json(exchange.header("content-type", "application/x-www-form-urlencoded").body(form)).await
    }

    /// Checks an ID token as OpenID Connect Core, section 3.1.3.7, says to.
    fn verify(&self, token: &str, keys: &KeySet, nonce: &str) -> Result<Claims, OidcError> {
        let header = jsonwebtoken::decode_header(token)?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&[&self.client_id]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        let mut verified = Err(OidcError::UnknownKey);
        for key in self.keys_for(&header, keys) {
            verified = jsonwebtoken::decode::<Claims>(token, &key, &validation).map_err(Into::into);
            if verified.is_ok() {
                break;
            }
        }
        let claims = verified?.claims;
        let has_other_audience = claims.aud.as_array().is_some_and(|audiences| audiences.len() > 1);
        if has_other_audience || claims.nonce.as_deref() != Some(nonce) {
            return Err(OidcError::OtherSignIn);
        }
        Ok(claims)
    }

    /// The keys that may have signed a token. A symmetric one can only be the client's secret.
    fn keys_for(&self, header: &jsonwebtoken::Header, keys: &KeySet) -> Vec<DecodingKey> {
        if AlgorithmFamily::Hmac.algorithms().contains(&header.alg) {
            let secret = self.client_secret.iter().map(String::as_bytes);
            return secret.filter_map(|secret| DecodingKey::from_secret(secret).ok()).collect();
        }
        let published = keys.keys.iter().filter_map(|key| Jwk::deserialize(key).ok());
        let named = published.filter(|key| header.kid.is_none() || key.common.key_id == header.kid);
        named.filter_map(|key| DecodingKey::from_jwk(&key).ok()).collect()
    }

    fn identity(&self, claims: &Claims) -> Identity {
        let address = claims.email.as_deref().and_then(|email| email.rsplit_once('@'));
        let is_listed = address.is_some_and(|(_, domain)| {
            self.domains.iter().any(|listed| listed.eq_ignore_ascii_case(domain))
        });
        let username = claims.preferred_username.as_deref().and_then(|name| name.split('@').next());
        Identity {
            subject: format!("{} {}", self.issuer, claims.sub),
            name: username.or(address.map(|(user, _)| user)).unwrap_or_default().into(),
            is_welcome: is_listed && claims.email_verified == Some(true),
        }
    }
}

fn callback(public: &Url) -> Result<Url, url::ParseError> {
    public.join("api/oidc/callback")
}

fn request(method: Method, url: &str) -> Result<RequestBuilder, OidcError> {
    let client = http::client(url)?.timeout(TIMEOUT).build()?;
    Ok(client.request(method, url).header("accept", "application/json"))
}

async fn json<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, OidcError> {
    let response = request.send().await?;
    let status = response.status();
    tracing::debug!(host = response.url().host_str(), %status, "the identity provider answered");
    let body = response.text().await?;
    if !status.is_success() {
        return Err(OidcError::Status { status, body: gremio_sys::text::one_line(&body, 200) });
    }
    Ok(serde_json::from_str(&body)?)
}

#[cfg(test)]
mod tests {
    use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
    use serde_json::json;

    use super::*;

    const SECRET: &str = "a secret of the client that is long enough to sign with";

    fn is_accepted(changes: Value, signed_with: &str) -> bool {
        let oidc = Oidc {
            issuer: "https://id.example".into(),
            client_id: "gremio".into(),
            client_secret: Some(SECRET.into()),
            domains: Vec::new(),
        };
        let mut claims = json!({
            "iss": oidc.issuer,
            "aud": "gremio",
            "sub": "one",
            "nonce": "sent",
            "exp": get_current_timestamp() + 600,
        });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let key = EncodingKey::from_secret(signed_with.as_bytes()).unwrap();
        let token = jsonwebtoken::encode(&Header::default(), &claims, &key).unwrap();
        oidc.verify(&token, &KeySet { keys: Vec::new() }, "sent").is_ok()
    }

    #[test]
    fn a_token_is_accepted_only_as_issued_for_this_sign_in() {
        assert!(is_accepted(json!({}), SECRET));
        assert!(!is_accepted(json!({}), &SECRET.to_uppercase()));
        let changes = [
            json!({"iss": "https://other.example"}),
            json!({"aud": "other"}),
            json!({"aud": ["gremio", "other"]}),
            json!({"nonce": "another"}),
            json!({"nonce": null}),
            json!({"exp": 1}),
        ];
        for change in changes {
            assert!(!is_accepted(change.clone(), SECRET), "{change}");
        }
    }
}
