//! Why an attempt failed, and how to tell a person.

mod report;

use std::error::Error;
use std::time::Duration;

use gremio_sys::http::proxy_variable;
use reqwest::Url;

pub(crate) use self::report::{Cause, ServerError};
use crate::secret::{Redactor, public_address};
use crate::service::Hosting;
use crate::{ProviderError, Service};

pub(crate) const OWN_ADDRESS_VARIABLE: &str = "GREMIO_BASE_URL";
const MAX_QUOTE_CHARS: usize = 600;

/// Why one attempt failed. Its text may hold credentials, so it leaves the crate only through
/// [`Explainer::explain`].
pub(crate) enum Failure {
    /// The server said what was wrong.
    Reported(ServerError),
    /// No connection could be made.
    Unreachable(String),
    /// The TLS handshake failed, as it would again.
    Untrusted(String),
    /// The reply was cut short or garbled.
    Broken(String),
    /// Nothing arrived for this long.
    Stalled(Duration),
    /// The server redirected the request to this location.
    Redirected(String),
    /// This body came with status 200, but is nothing that the API would send.
    Foreign(String),
    /// The answer passed the limit that is named here.
    Oversized(&'static str),
}

impl Failure {
    /// The failure of a stream that ends too soon.
    pub fn cut() -> Self {
        Self::Broken("the stream ended before the reply was complete".into())
    }

    /// A word for the trace, which must not hold what the server said.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Reported(_) => "reported",
            Self::Unreachable(_) => "unreachable",
            Self::Untrusted(_) => "tls",
            Self::Broken(_) => "broken",
            Self::Stalled(_) => "stalled",
            Self::Redirected(_) => "redirected",
            Self::Foreign(_) => "not an API",
            Self::Oversized(_) => "oversized",
        }
    }
}

impl From<ServerError> for Failure {
    fn from(report: ServerError) -> Self {
        Self::Reported(report)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let root = root_cause(&error);
        if !error.is_connect() {
            Self::Broken(format!("the connection was lost ({root})"))
        } else if root.is::<rustls::Error>() {
            Self::Untrusted(root.to_string())
        } else if error.is_timeout() {
            Self::Unreachable("timed out".into())
        } else {
            Self::Unreachable(root.to_string())
        }
    }
}

/// The innermost cause. It also looks inside an `io::Error`, whose `source` skips what it wraps.
fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    let cause = match error.downcast_ref::<std::io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as &(dyn Error + 'static)),
        None => error.source(),
    };
    cause.map_or(error, root_cause)
}

/// Turns the failures of one endpoint into messages that name a cause and a fix.
pub(crate) struct Explainer {
    service: &'static Service,
    base: Url,
    /// The variable that holds the address, or would.
    pub address_variable: &'static str,
    /// The variable that the key came from, if it is a token.
    pub token_variable: Option<&'static str>,
    has_key: bool,
    redactor: Redactor,
}

impl Explainer {
    pub fn new(service: &'static Service, base: &Url, key: Option<&str>) -> Self {
        Self {
            service,
            base: base.clone(),
            address_variable: OWN_ADDRESS_VARIABLE,
            token_variable: None,
            has_key: key.is_some(),
            redactor: Redactor::new(key, base),
        }
    }

    /// The service and its address, for people.
    pub fn server(&self) -> String {
        format!("{} at {}", self.service.title, self.quote(&public_address(&self.base)))
    }

    pub fn key_advice(service: &Service) -> String {
        let variable = service.key_variables.first().unwrap_or(&"GREMIO_API_KEY");
        format!("set {variable} or run `gremio login`")
    }

    pub fn explain(&self, failure: &Failure) -> ProviderError {
        let title = self.service.title;
        let address = self.quote(&public_address(&self.base));
        let variable = self.address_variable;
        let transient = |message| ProviderError::Transient { message, retry_after: None };
        match failure {
            Failure::Reported(report) => self.explain_report(report, &address),
            Failure::Unreachable(why) => {
                let why = self.quote(why);
                let advice = self.network_advice();
                transient(format!("cannot connect to {title} at {address}: {why}; {advice}"))
            }
            Failure::Untrusted(why) => ProviderError::Rejected(format!(
                "no secure connection to {title} at {address}: {}; check that the server speaks \
                 HTTPS, and name a private certificate authority in SSL_CERT_FILE",
                self.quote(why)
            )),
            Failure::Broken(why) => transient(format!("{title}: {}", self.quote(why))),
            Failure::Stalled(idle) => {
                transient(format!("{title} stalled: nothing arrived for {idle:?}"))
            }
            Failure::Redirected(location) => {
                let target = self.base.join(location).map(|url| public_address(&url));
                ProviderError::Rejected(format!(
                    "{title} at {address} redirects to {}; redirects are not followed, so that no \
                     key goes astray; put the right address in {variable}",
                    self.quote(target.as_deref().unwrap_or("an invalid address"))
                ))
            }
            Failure::Foreign(body) => ProviderError::Rejected(format!(
                "{title} at {address} did not answer as a model API does; check {variable}. \
                 It sent: {}",
                self.quote(body)
            )),
            Failure::Oversized(limit) => ProviderError::Rejected(format!(
                "{title} sent more than the limit of {limit}; check that the server is healthy"
            )),
        }
    }

    fn explain_report(&self, report: &ServerError, address: &str) -> ProviderError {
        let title = self.service.title;
        let status = report.status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
        let said = match self.quote(&report.message).trim_end_matches('.') {
            "" => status,
            message => format!("{status}: {message}"),
        };
        let key_advice = match self.token_variable {
            Some(variable) => format!("check {variable}"),
            None => Self::key_advice(self.service),
        };
        let transient = |message: String| {
            if report.forbids_retry {
                ProviderError::Rejected(message)
            } else {
                ProviderError::Transient { message, retry_after: report.retry_after }
            }
        };
        match report.cause() {
            Cause::BadKey if self.has_key => {
                ProviderError::Auth(format!("{title} rejected the API key{said}; {key_advice}"))
            }
            Cause::BadKey => {
                ProviderError::Auth(format!("{title} wants an API key{said}; {key_advice}"))
            }
            Cause::Forbidden => ProviderError::Auth(format!(
                "{title} denied access{said}; check that the API key may use this model"
            )),
            Cause::Billing => ProviderError::Rejected(format!(
                "the account at {title} is out of credit or quota{said}; check its billing"
            )),
            Cause::Overflow => ProviderError::ContextOverflow(format!(
                "the request does not fit the model's context window{said}"
            )),
            Cause::RateLimit => transient(format!("{title} hit a rate limit{said}")),
            Cause::Fault => transient(format!("{title} failed{said}")),
            Cause::NotFound if self.address_variable == "OPENAI_BASE_URL" => {
                ProviderError::Rejected(format!(
                    "{title} at {address} has no such model or path{said}; check the model's name \
                     and OPENAI_BASE_URL. A server that has only Chat Completions needs \
                     GREMIO_MODEL=openai-compatible/NAME and GREMIO_BASE_URL"
                ))
            }
            Cause::NotFound => ProviderError::Rejected(format!(
                "{title} at {address} has no such model or path{said}; check the model's name \
                 (`gremio models`) and the base URL"
            )),
            Cause::Proxy => ProviderError::Rejected(format!(
                "the proxy wants credentials{said}; write its URL as http://USER:PASSWORD@HOST:PORT"
            )),
            Cause::Invalid => ProviderError::Rejected(format!("{title} refused the request{said}")),
        }
    }

    fn network_advice(&self) -> String {
        match proxy_variable(&self.base) {
            Some(variable) => format!("check the proxy in {variable}, NO_PROXY and the base URL"),
            None if self.service.hosting == Hosting::Ollama => {
                "check that `ollama serve` is running, or set OLLAMA_HOST".into()
            }
            None => format!(
                "check the network, that the server is running, and {}",
                self.address_variable
            ),
        }
    }

    /// Puts a server's text on one short line, free of credentials and terminal controls.
    fn quote(&self, text: &str) -> String {
        let text = self.redactor.redact(text);
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        if let Some((cut, _)) = line.char_indices().nth(MAX_QUOTE_CHARS) {
            line.replace_range(cut.., "…");
        }
        line
    }
}
