//! Posts each mention to the one address that the operator set. It is tried only once, since the
//! inbox is the record.

use std::sync::Arc;
use std::time::Duration;

use gremio_catalog::Places;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::report::Reporter;
use crate::state::RoomState;
use crate::{Error, Event, Fault, Result};

const MAX_REQUESTS_AT_ONCE: usize = 64;
const TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Webhook {
    url: String,
    client: reqwest::Client,
    slots: Arc<Semaphore>,
    reporter: Reporter,
}

impl Webhook {
    /// Returns `None` if `GREMIO_WEBHOOK_URL` is not set.
    pub fn from_environment(places: &Places, reporter: &Reporter) -> Result<Option<Self>> {
        let Some(url) = places.variable("GREMIO_WEBHOOK_URL") else { return Ok(None) };
        let builder = gremio_sys::http::client(url)
            .map_err(|error| Error::invalid(format!("GREMIO_WEBHOOK_URL: {error}")))?;
        Ok(Some(Self {
            url: url.trim().into(),
            client: builder.timeout(TIMEOUT).build().map_err(Fault::HttpClient)?,
            slots: Arc::new(Semaphore::new(MAX_REQUESTS_AT_ONCE)),
            reporter: reporter.clone(),
        }))
    }

    /// Posts, in the background, each of the events that goes to someone's inbox.
    pub fn send_mentions(&self, room: &str, state: &RoomState, events: &[Event]) {
        for event in events {
            let people = state.people_to_notify(event);
            if people.is_empty() {
                continue;
            }
            let Ok(slot) = self.slots.clone().try_acquire_owned() else {
                self.reporter
                    .warn("the webhook is not keeping up, so a mention was not sent to it");
                return;
            };
            let body = json!({
                "type": "mention",
                "to": people,
                "room": room,
                "title": state.title,
                "event": event.clone().rendered(),
            });
            let request = self
                .client
                .post(&self.url)
                .header("content-type", "application/json")
                .body(body.to_string());
            let reporter = self.reporter.clone();
            tokio::spawn(async move {
                match request.send().await.and_then(reqwest::Response::error_for_status) {
                    Ok(response) => tracing::debug!(status = %response.status(), "sent a webhook"),
                    Err(error) => {
                        reporter.warn(&format!("the webhook failed: {}", error.without_url()));
                    }
                }
                drop(slot);
            });
        }
    }
}
