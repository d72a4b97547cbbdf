//! Errors as servers word them, and what they mean.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

/// Overflow has no common code, so each server is known by its wording.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "request_too_large",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "exceed context limit",
    "exceeds the context window",
    "input token count",
    "maximum context length",
    "maximum model length",
    "maximum prompt length",
    "reduce the length of the messages",
    "exceeds the available context size",
    "context size has been exceeded",
    "greater than the context length",
    "exceeds the limit of",
    "context window exceeds limit",
    "exceeded model token limit",
    "input length exceeds the context length",
    "prompt is longer than the context length",
    // Qwen's template says this once the server has dropped the start of the thread.
    "no user query found in messages",
];
/// The wordings of an account that is out of credit. Most come with status 429, though waiting does
/// not help.
const BILLING: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "credit balance is too low",
    "credit_balance_exhausted",
    "spend_limit_reached",
    "spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "api usage limits",
];
/// Gemini answers a wrong key with status 400.
const BAD_KEY: &[&str] = &["api_key_invalid", "api key not valid", "api key expired"];

/// An error from an HTTP status or from inside a stream.
#[derive(Default)]
pub(crate) struct ServerError {
    pub status: Option<u16>,
    /// Every machine-readable label that came with it, separated by spaces.
    pub labels: String,
    pub message: String,
    pub retry_after: Option<Duration>,
    /// The server sent `x-should-retry: false`.
    pub forbids_retry: bool,
}

/// What an error means, whatever its status and wording.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    BadKey,
    Forbidden,
    Billing,
    Overflow,
    RateLimit,
    /// The server failed, and may not do so again.
    Fault,
    NotFound,
    /// A proxy wants credentials.
    Proxy,
    /// The server does not accept the request as it is.
    Invalid,
}

impl ServerError {
    pub fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let report = match serde_json::from_slice::<Value>(body) {
            Ok(json) => Self::found_in(&json).unwrap_or_else(|| Self::from_error(&json)),
            Err(_) => Self { message: String::from_utf8_lossy(body).into(), ..Self::default() },
        };
        let retry_after = retry_after(headers).or(report.retry_after);
        let forbids_retry = headers.get("x-should-retry").is_some_and(|value| value == "false");
        Self { status: Some(status), retry_after, forbids_retry, ..report }
    }

    /// The error that a body or an event carries, if any. Gemini may wrap it in a list.
    pub fn found_in(json: &Value) -> Option<Self> {
        let json = json.get(0).unwrap_or(json);
        match &json["error"] {
            error @ Value::Object(fields) if !fields.is_empty() => Some(Self::from_error(error)),
            error @ Value::String(text) if !text.is_empty() => Some(Self::from_error(error)),
            _ if json["type"] == "error" || json["object"] == "error" => {
                Some(Self::from_error(json))
            }
            _ => None,
        }
    }

    /// Reads the value of an `error` field, in any server's shape.
    pub fn from_error(error: &Value) -> Self {
        let texts = [error, &error["message"], &error["detail"]];
        let text = texts.into_iter().find_map(Value::as_str);
        let mut message = text.map_or_else(|| error.to_string(), String::from);
        // OpenRouter's own message is only "Provider returned error".
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message.extend([": ", upstream]);
        }
        let details = || error["details"].as_array().into_iter().flatten();
        let labels = ["code", "type", "status", "param"].into_iter().map(|key| &error[key]);
        let labels = labels.chain(details().map(|detail| &detail["reason"]));
        let labels = labels.chain([&error["details"]["error_code"]]);
        let delay = details().find_map(|detail| detail["retryDelay"].as_str());
        Self {
            status: error["code"]
                .as_u64()
                .filter(|code| (400..600).contains(code))
                .map(|code| code as u16),
            labels: labels.filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
            message,
            retry_after: delay.and_then(|delay| duration(delay.trim_end_matches('s'), 1.0)),
            forbids_retry: false,
        }
    }

    /// The labels and the message together, in lower case.
    pub fn wording(&self) -> String {
        format!("{} {}", self.labels, self.message).to_lowercase()
    }

    pub fn cause(&self) -> Cause {
        let wording = self.wording();
        let says = |fragments: &[&str]| fragments.iter().any(|fragment| wording.contains(fragment));
        match self.status.unwrap_or_else(|| self.implied_status()) {
            401 => Cause::BadKey,
            // OpenRouter names a wait when credit is only held by requests still under way.
            402 if self.retry_after.is_some() => Cause::RateLimit,
            402 => Cause::Billing,
            _ if says(BILLING) => Cause::Billing,
            // Limits on tokens a minute are worded much like overflow.
            429 => Cause::RateLimit,
            _ if says(OVERFLOW) => Cause::Overflow,
            400 | 403 if says(BAD_KEY) => Cause::BadKey,
            // Cerebras and Mistral give no reason.
            400 if wording.trim().is_empty() => Cause::Overflow,
            413 => Cause::Overflow,
            403 => Cause::Forbidden,
            404 | 405 => Cause::NotFound,
            407 => Cause::Proxy,
            408 | 409 | 500 | 502.. => Cause::Fault,
            _ => Cause::Invalid,
        }
    }

    /// Guesses the status of an error inside a stream, which has only labels.
    fn implied_status(&self) -> u16 {
        const STATUSES: &[(&str, u16)] = &[
            ("authentication", 401),
            ("invalid_api_key", 401),
            ("permission", 403),
            ("rate_limit", 429),
            ("resource_exhausted", 429),
            ("image", 400),
            ("not_found", 404),
            ("invalid", 400),
            ("policy", 400),
            ("data_residency", 400),
            ("badrequest", 400),
        ];
        let labels = self.labels.to_lowercase();
        STATUSES.iter().find(|(label, _)| labels.contains(label)).map_or(500, |(_, status)| *status)
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    if let Some(wait) = header("retry-after-ms").and_then(|text| duration(text, 0.001)) {
        return Some(wait);
    }
    let text = header("retry-after")?;
    if let Some(wait) = duration(text, 1.0) {
        return Some(wait);
    }
    let date = httpdate::parse_http_date(text).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

fn duration(count: &str, unit_seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(count.trim().parse::<f64>().ok()? * unit_seconds).ok()
}
