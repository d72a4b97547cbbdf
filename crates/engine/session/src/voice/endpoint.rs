//! OpenAI's `/audio/transcriptions`, which other servers speak too.

use std::time::Duration;

use gremio_host::Keys;
use gremio_sys::text::{one_line, root_cause};
use reqwest::Url;
use reqwest::multipart::{Form, Part};
use serde_json::Value;

use super::error::{Result, VoiceError};

const PATH: &str = "/audio/transcriptions";
const TIMEOUT: Duration = Duration::from_secs(180);
const MAX_ANSWER_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Endpoint {
    pub url: String,
    pub keys: Keys,
}

impl Endpoint {
    /// The address without the parts that may hold a password.
    pub fn host(&self) -> String {
        let origin =
            Url::parse(&self.url).ok().map(|url| url.origin()).filter(|origin| origin.is_tuple());
        origin.map_or("an invalid voice_url".into(), |origin| origin.ascii_serialization())
    }

    pub async fn transcribe(
        &self,
        wav: Vec<u8>,
        model: &str,
        language: Option<String>,
    ) -> Result<String> {
        let client =
            gremio_sys::http::client(&self.url).map_err(|error| VoiceError::Url(error.into()))?;
        let mut url = Url::parse(&self.url).map_err(|error| VoiceError::Url(error.into()))?;
        url.set_path(&format!("{}{PATH}", url.path().trim_end_matches('/').trim_end_matches(PATH)));
        let lost = |error: reqwest::Error| {
            let cause = root_cause(error.without_url());
            self.failed(
                &format!("cannot be reached: {cause}"),
                "check the connection and voice_url",
            )
        };
        let file = Part::bytes(wav).file_name("speech.wav").mime_str("audio/wav").map_err(lost)?;
        let mut form = Form::new().text("model", model.to_string()).text("response_format", "json");
        if let Some(language) = language {
            let takes_several = model.starts_with("gpt-transcribe");
            form = form.text(if takes_several { "languages[]" } else { "language" }, language);
        }
        let mut request = client.timeout(TIMEOUT).build().map_err(lost)?.post(url);
        if let Some(key) = self.keys.for_voice(&self.url) {
            request = request.bearer_auth(key.expose());
        }
        let mut response = request.multipart(form.part("file", file)).send().await.map_err(lost)?;
        let mut body = Vec::new();
        while body.len() < MAX_ANSWER_BYTES
            && let Some(chunk) = response.chunk().await.map_err(lost)?
        {
            body.extend(chunk);
        }
        let status = response.status();
        tracing::debug!(%status, bytes = body.len(), "a transcription endpoint answered");
        let json = serde_json::from_slice(&body).unwrap_or(Value::Null);
        if let Some(text) = json["text"].as_str().filter(|_| status.is_success()) {
            return Ok(text.into());
        }
        let said = [&json["error"]["message"], &json["error"], &json["detail"]];
        let said = said.into_iter().find_map(Value::as_str);
        let said = said.map_or(String::from_utf8_lossy(&body), Into::into);
        let fix = match status.as_u16() {
            401 | 403 => "set GREMIO_VOICE_API_KEY to a key that it accepts",
            413 => "make a shorter recording",
            429 | 500.. => "try again in a while",
            _ => "check voice_url and voice_model",
        };
        Err(self.failed(&format!("answered {status} and no text: {said}"), fix))
    }

    fn failed(&self, what: &str, fix: &'static str) -> VoiceError {
        let mut what = what.to_string();
        self.keys.redact(&mut what);
        VoiceError::Endpoint { host: self.host(), what: one_line(&what, 240), fix }
    }
}
