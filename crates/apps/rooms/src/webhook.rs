//! Posts each mention to the one address that the operator set. It is tried once: the inbox is the record.

use std::sync::Arc;
use std::time::Duration;

use gremio_catalog::Places;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::state::State;
use crate::{Error, Event, Report, Result};

const AT_ONCE: usize = 64;

pub(crate) struct Webhook {
    url: String,
    client: reqwest::Client,
    slots: Arc<Semaphore>,
    report: Report,
}

impl Webhook {
    pub fn new(places: &Places, report: &Report) -> Result<Option<Self>> {
        let Some(url) = places.variable("GREMIO_WEBHOOK_URL") else { return Ok(None) };
        let client = gremio_sys::http::client(url)
            .map_err(|error| Error::Invalid(format!("GREMIO_WEBHOOK_URL: {error}")))?;
        let client = client.timeout(Duration::from_secs(10)).build().map_err(Error::failed)?;
        Ok(Some(Self {
            url: url.trim().into(),
            client,
            slots: Arc::new(Semaphore::new(AT_ONCE)),
            report: report.clone(),
        }))
    }

    pub fn send(&self, room: &str, state: &State, events: &[Event]) {
        for (event, to) in
            events.iter().map(|event| (event, state.called_by(event))).filter(|it| !it.1.is_empty())
        {
            let Ok(slot) = self.slots.clone().try_acquire_owned() else {
                return (self.report)(
                    "the webhook is not keeping up, so a mention was not sent to it",
                );
            };
            let body = json!({"type": "mention", "to": to, "room": room, "title": state.title, "event": event.clone().rendered()});
            let request = self
                .client
                .post(&self.url)
                .header("content-type", "application/json")
                .body(body.to_string());
            let report = self.report.clone();
            tokio::spawn(async move {
                if let Err(error) =
                    request.send().await.and_then(reqwest::Response::error_for_status)
                {
                    report(&format!("the webhook failed: {}", error.without_url()));
                }
                drop(slot);
            });
        }
    }
}
