//! A conversation with any agent that speaks the Agent Client Protocol.

use std::fmt;
use std::fs::File;
use std::io::{self, Seek};
use std::sync::{Arc, Mutex};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{
    Agent, Client, Error as ProtocolError, Lines, UntypedMessage, on_receive_notification,
    on_receive_request,
};
use futures_util::{SinkExt, TryStreamExt};
use gremio_catalog::contract::{Output, check_verdict};
use gremio_llm::Usage;
use gremio_sys::lock;
use gremio_sys::text::one_line;
use serde_json::{Value, json};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use url::Url;

use super::acp_updates::SessionRecord;
use super::harness::FirstStart;
use super::{AgentWork, Harness, Script, TrialContext};
use crate::error::TrialError;
use crate::trial::Role;

const MAX_LINE_BYTES: usize = 64 << 20;
/// JSON-RPC's code for an internal error.
const INTERNAL_ERROR: i32 = -32603;
const VERDICT_REQUEST: &str = "\
Answer with PASS or FAIL alone on the first line. After FAIL, give one line for each fault, as \
file:start-end:description.";

/// A harness, or its provider, failed during a conversation.
#[derive(Debug, thiserror::Error)]
pub(crate) struct HarnessFailure {
    harness: String,
    source: ProtocolError,
    /// The last line of the harness's standard error that reads as a message.
    last_log_line: Option<String>,
}

impl fmt::Display for HarnessFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // A message that names its own cause needs none of the data that came with it.
        let cause = match &self.source.data {
            Some(Value::Object(_)) if self.source.message.contains(':') => {
                self.source.message.clone()
            }
            _ => self.source.to_string(),
        };
        write!(formatter, "{}: {}", self.harness, one_line(&cause, 400))?;
        if let Some(line) = &self.last_log_line {
            write!(formatter, " ({})", one_line(line, 200))?;
        }
        Ok(())
    }
}

impl Harness {
    /// Starts the harness, sends it a script's messages, and records what comes of them in `work`.
    pub(crate) async fn converse(
        &self,
        context: &TrialContext,
        model: Option<&str>,
        script: &Script<'_>,
        work: &mut AgentWork,
    ) -> Result<(), TrialError> {
        let waiting = context.meter.off_the_clock(self.wait_to_start());
        let Some(first_start) = context.cancel.run_until_cancelled(waiting).await else {
            return Ok(());
        };
        let cannot_start = |source| TrialError::HarnessStart { harness: self.name.clone(), source };
        let log = tempfile::tempfile().map_err(cannot_start)?;
        let stderr = log.try_clone().map_err(cannot_start)?;
        let mut running = self.start(&context.catalog, stderr).map_err(cannot_start)?;
        tracing::debug!(harness = self.name, "started a harness");

        let ended_early = context.cancel.child_token();
        let choice_made = context.meter.trigger_watch.is_some().then(|| ended_early.clone());
        let record = SessionRecord::new(context.catalog.clone(), std::mem::take(work), choice_made);
        let record = Arc::new(Mutex::new(record));

        let codec = || LinesCodec::new_with_max_length(MAX_LINE_BYTES);
        let outgoing = FramedWrite::new(running.input, codec());
        let outgoing = SinkExt::<String>::sink_map_err(outgoing, io::Error::other);
        let incoming = FramedRead::new(running.output, codec()).map_err(io::Error::other);
        let updated_record = record.clone();
        let conversation = Client
            .v1()
            .on_receive_notification(
                async move |notification: UntypedMessage, _| {
                    lock(&updated_record).apply(&notification.params["update"]);
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| {
                    responder.respond(allow(&request))
                },
                on_receive_request!(),
            )
            .connect_with(Lines::new(outgoing, incoming), async |connection| {
                let session = AcpSession::open(connection, context, &record, model, first_start);
                session.await?.run(script).await
            });
        let result = tokio::select! {
            result = conversation => result,
            () = ended_early.cancelled() => {
                lock(&record).end_turn();
                Ok(())
            }
        };
        running.process.kill();
        let _ = running.process.wait().await;
        tracing::debug!(harness = self.name, failed = result.is_err(), "ended a harness");
        *work = std::mem::take(&mut lock(&record).work);
        result.map_err(|source| {
            let last_log_line = last_message(log);
            let failure = HarnessFailure { harness: self.name.clone(), source, last_log_line };
            TrialError::Harness(failure.into())
        })
    }
}

/// The last line of a log that is neither part of a stack trace nor the opening of a dump.
fn last_message(mut log: File) -> Option<String> {
    log.rewind().ok()?;
    let text = io::read_to_string(log).ok()?;
    let line = text.lines().rfind(|line| {
        line.starts_with(|c: char| !c.is_whitespace())
            && line.contains(char::is_alphabetic)
            && !line.trim_end().ends_with([':', '{'])
    });
    line.map(String::from)
}

/// The kernel confines the harness, so its questions are answered yes.
fn allow(request: &RequestPermissionRequest) -> RequestPermissionResponse {
    let offered =
        |kind: PermissionOptionKind| request.options.iter().find(|option| option.kind == kind);
    let yes =
        offered(PermissionOptionKind::AllowOnce).or(offered(PermissionOptionKind::AllowAlways));
    RequestPermissionResponse::new(match yes {
        Some(option) => {
            let selected = SelectedPermissionOutcome::new(option.option_id.clone());
            RequestPermissionOutcome::Selected(selected)
        }
        None => RequestPermissionOutcome::Cancelled,
    })
}

/// An open session of a harness.
struct AcpSession<'a> {
    connection: ConnectionTo<Agent>,
    id: SessionId,
    context: &'a TrialContext,
    record: &'a Mutex<SessionRecord>,
    /// The part of the session's cost that the run's meter has counted, in US dollars.
    counted_cost: f64,
}

impl<'a> AcpSession<'a> {
    async fn open(
        connection: ConnectionTo<Agent>,
        context: &'a TrialContext,
        record: &'a Mutex<SessionRecord>,
        model: Option<&str>,
        first_start: Option<FirstStart>,
    ) -> Result<Self, ProtocolError> {
        connection.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
        let request = NewSessionRequest::new(context.catalog.places.cwd.clone());
        let opened = connection.send_request(request).block_task().await?;
        if let Some(first_start) = first_start {
            first_start.succeeded();
        }
        let session =
            Self { connection, id: opened.session_id, context, record, counted_cost: 0.0 };
        if let Some(model) = model {
            // An option's id is the harness's own choice.
            let mut options = opened.config_options.iter().flatten();
            let option_id = options
                .find(|option| option.category == Some(SessionConfigOptionCategory::Model))
                .map_or("model", |option| &*option.id.0);
            let params = json!({"sessionId": session.id, "configId": option_id, "value": model});
            session.request("session/set_config_option", params).await?;
        }
        Ok(session)
    }

    /// Requests are untyped, since harnesses report usage in a field that the protocol has not
    /// settled.
    async fn request(&self, method: &str, params: Value) -> Result<Value, ProtocolError> {
        self.connection.send_request(UntypedMessage::new(method, params)?).block_task().await
    }

    async fn run(mut self, script: &Script<'_>) -> Result<(), ProtocolError> {
        let opening = self.select_agent_and_compose_opening(script).await;
        let mut link = script.reference.as_ref().map(|file| {
            let uri = Url::from_file_path(file).map(String::from).unwrap_or_default();
            let name = self.context.catalog.places.show(file);
            json!({"type": "resource_link", "name": name, "uri": uri})
        });
        for text in [&opening].into_iter().chain(script.messages.iter().skip(1)) {
            self.run_turn(text, link.take()).await?;
            if lock(self.record).work.failure.is_some() {
                break;
            }
        }
        let work = &mut lock(self.record).work;
        let report = check_verdict(&work.answer, &|_| Ok(u64::MAX)).ok();
        work.verdict = report.as_ref().map(|report| report.verdict);
        work.findings = report.map(|report| report.findings).unwrap_or_default();
        Ok(())
    }

    /// A harness that cannot switch to the script's agent is asked to hand it the first message.
    async fn select_agent_and_compose_opening(&self, script: &Script<'_>) -> String {
        let mut opening = script.messages.first().cloned().unwrap_or_default();
        if script.agent_is_chosen {
            let name = &script.agent.name;
            let params = json!({"sessionId": self.id, "modeId": name});
            if self.request("session/set_mode", params).await.is_err() {
                tracing::debug!(agent = name, "the harness has no such mode");
                let request =
                    format!("Have the `{name}` agent do this, and give its answer word for word.");
                opening = format!("{request}\n\n{opening}");
            }
        }
        let wants_verdict = script.agent.contract.output == Output::PassFail;
        let verdict_request = if wants_verdict { VERDICT_REQUEST } else { "" };
        [&*opening, &script.appended, verdict_request].join("\n\n").trim_end().into()
    }

    /// Sends one message and waits for the turn to end. If the agent stops short of an answer, the
    /// work's `failure` says so.
    async fn run_turn(&mut self, text: &str, link: Option<Value>) -> Result<(), ProtocolError> {
        let may_send = self.context.meter.wait_to_send().await;
        may_send.map_err(|stopped| ProtocolError::new(INTERNAL_ERROR, stopped.to_string()))?;
        let calls_before = {
            let work = &mut lock(self.record).work;
            work.transcript.add(Role::User, text);
            work.failure = None;
            work.calls.len()
        };
        let mut prompt = vec![json!({"type": "text", "text": text})];
        prompt.extend(link);
        let params = json!({"sessionId": self.id, "prompt": prompt});
        let response = self.request("session/prompt", params).await;

        let mut record = lock(self.record);
        record.end_turn();
        let response = response?;
        let made_calls = record.work.calls.len() > calls_before;
        self.count_usage(&response["usage"], made_calls, &mut record);
        let stop_reason = response["stopReason"].as_str().unwrap_or_default();
        if stop_reason != "end_turn" {
            record.work.failure = Some(format!("the harness stopped with `{stop_reason}`"));
        } else if record.work.answer.is_empty() && !made_calls {
            let message = "it ended its turn with nothing said or done; check its provider";
            return Err(ProtocolError::new(INTERNAL_ERROR, message));
        }
        Ok(())
    }

    /// Adds what the harness `reported` of a turn to the run's meter and to the work.
    fn count_usage(&mut self, reported: &Value, made_calls: bool, record: &mut SessionRecord) {
        let cost = record.total_cost.map(|total| total - self.counted_cost);
        self.counted_cost = record.total_cost.unwrap_or(self.counted_cost);
        let tokens = |key: &str| reported[key].as_u64().unwrap_or(0);
        let output = tokens("outputTokens") + tokens("thoughtTokens");
        let usage = Usage {
            input: tokens("totalTokens").saturating_sub(output),
            output,
            cached: tokens("cachedReadTokens"),
            cache_written: tokens("cachedWriteTokens"),
            cost,
        };
        self.context.meter.run_meter.charge("the harness", usage);

        let work = &mut record.work;
        // OpenCode reports a turn's last request alone, which is then just the size of the thread.
        let possible_thread_sizes =
            [usage.input, usage.input + output, usage.input.saturating_sub(usage.cache_written)];
        if made_calls && work.tokens_left.is_some_and(|size| possible_thread_sizes.contains(&size))
        {
            work.is_usage_partial = true;
            let note = "The harness reports only its last request's tokens, so none are counted";
            work.transcript.add(Role::Note, note);
        }
        if reported.is_object() || cost.is_some() {
            *work.usage.get_or_insert_default() += usage;
        }
    }
}
