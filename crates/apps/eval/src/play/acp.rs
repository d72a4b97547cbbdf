//! A conversation with any agent that speaks the Agent Client Protocol.

use std::io::{self, Seek};
use std::sync::{Arc, Mutex};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{
    Agent, Client, Lines, UntypedMessage, on_receive_notification, on_receive_request,
};
use futures_util::{SinkExt, TryStreamExt};
use gremio_catalog::Catalog;
use gremio_catalog::contract::{Output, check_verdict};
use gremio_catalog::tools::{self, Activity};
use gremio_llm::Usage;
use gremio_sys::lock;
use gremio_sys::text;
use serde_json::{Map, Value, json};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::harness::FirstStart;
use super::{Harness, Script, TrialContext, Work};
use crate::choice::{MAX_STEPS, changes_files, taken};
use crate::trial::Role;

const MAX_LINE_BYTES: usize = 64 << 20;
const VERDICT: &str = "Answer with PASS or FAIL alone on the first line. After FAIL, give one line for each fault, as file:start-end:description.";

type Protocol<T> = Result<T, agent_client_protocol::Error>;

/// What the agent has reported of a session.
struct Heard {
    catalog: Arc<Catalog>,
    work: Work,
    /// Text that no call has followed yet.
    speech: String,
    /// The calls that have not ended, each with all that was said of it.
    open: Vec<Map<String, Value>>,
    cost: Option<f64>,
    /// For a trigger; cancelled once the choice is made.
    choice: Option<CancellationToken>,
}

impl Heard {
    fn update(&mut self, update: Value) {
        match update["sessionUpdate"].as_str().unwrap_or_default() {
            "agent_message_chunk" => {
                self.speech += update["content"]["text"].as_str().unwrap_or_default()
            }
            "usage_update" => {
                self.work.tokens_left = update["used"].as_u64();
                self.cost = update["cost"]["amount"]
                    .as_f64()
                    .filter(|_| update["cost"]["currency"] == "USD");
            }
            "tool_call" | "tool_call_update" => self.call(update),
            _ => {}
        }
    }

    fn call(&mut self, update: Value) {
        let known =
            self.open.iter().position(|it| it.get("toolCallId") == update.get("toolCallId"));
        let at = known.unwrap_or_else(|| {
            self.work.note(Role::Assistant, &std::mem::take(&mut self.speech));
            // Later titles name the call's subject, and the first its tool.
            self.open.push(Map::from_iter([("tool".into(), tool(&update).into())]));
            self.open.len() - 1
        });
        // A null leaves its field as it was.
        let fields = update.as_object().cloned().unwrap_or_default();
        self.open[at].extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
        let call = Value::Object(self.open[at].clone());
        let name = call["tool"].as_str().unwrap_or_default();
        if ["completed", "failed"].iter().any(|it| call["status"] == *it) {
            let call = self.open.remove(at);
            self.close(call.into());
        }
        // A harness does not say which calls came in one step.
        let is_made = taken(&self.catalog, name, &call["rawInput"]).is_some()
            || changes_files(name)
            || self.work.calls.len() >= 2 * MAX_STEPS;
        self.choice.iter().filter(|_| is_made).for_each(CancellationToken::cancel);
    }

    fn close(&mut self, call: Value) {
        let known = self.work.taken.len();
        self.work.call(
            &self.catalog,
            call["tool"].as_str().unwrap_or_default(),
            call["rawInput"].clone(),
        );
        // A skill that failed to load was chosen, which is all that a trigger asks.
        if call["status"] == "failed" && self.choice.is_none() {
            self.work.taken.truncate(known);
        }
        let said = call["content"].as_array().into_iter().flatten();
        self.work.note(
            Role::Result,
            &said.filter_map(|it| it["content"]["text"].as_str()).collect::<String>(),
        );
    }

    fn end_turn(&mut self) {
        std::mem::take(&mut self.open).into_iter().for_each(|call| self.close(call.into()));
        self.work.answer = std::mem::take(&mut self.speech).trim().into();
        self.work.note(Role::Assistant, &self.work.answer.clone());
    }
}

/// By its name if it is given, then by its title if that starts with one, then by its kind.
fn tool(call: &Value) -> &str {
    let word =
        call["title"].as_str().and_then(|it| it.split([' ', ':']).next()).unwrap_or_default();
    let usual = |activity| tools::for_activity(activity).map_or(word, |tool| tool.name);
    let by_kind = match call["kind"].as_str() {
        Some("execute") => usual(Activity::Execute),
        Some(_) if !gremio_catalog::builtin_tools(word).is_empty() => word,
        Some("read") => usual(Activity::Read),
        Some("edit" | "delete" | "move") => usual(Activity::Edit),
        Some("search") => usual(Activity::Search),
        Some("fetch") => usual(Activity::Fetch),
        _ => word,
    };
    call["name"].as_str().unwrap_or(by_kind)
}

/// The kernel confines the harness, so its questions are answered yes.
fn consent(request: &RequestPermissionRequest) -> RequestPermissionResponse {
    let offered =
        |kind: PermissionOptionKind| request.options.iter().find(|option| option.kind == kind);
    let yes =
        offered(PermissionOptionKind::AllowOnce).or(offered(PermissionOptionKind::AllowAlways));
    RequestPermissionResponse::new(yes.map_or(RequestPermissionOutcome::Cancelled, |it| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(it.option_id.clone()))
    }))
}

impl Harness {
    /// Fails when the harness or its provider does.
    pub(crate) async fn converse(
        &self,
        scene: &TrialContext,
        model: Option<&str>,
        script: &Script<'_>,
        work: &mut Work,
    ) -> Result<(), String> {
        let failed = |error: io::Error| format!("{} could not start: {error}", self.name);
        let first = scene.tap.off_the_clock(self.wait_to_start());
        let Some(first) = scene.cancel.run_until_cancelled(first).await else { return Ok(()) };
        let mut log = tempfile::tempfile().map_err(failed)?;
        let mut running =
            self.start(&scene.catalog, log.try_clone().map_err(failed)?).map_err(failed)?;
        let over = scene.cancel.child_token();
        let catalog = scene.catalog.clone();
        let choice = scene.tap.choice.as_ref().map(|_| over.clone());
        let (speech, open, cost) = Default::default();
        let heard = Arc::new(Mutex::new(Heard {
            catalog,
            work: std::mem::take(work),
            speech,
            open,
            cost,
            choice,
        }));

        let codec = || LinesCodec::new_with_max_length(MAX_LINE_BYTES);
        let outgoing = SinkExt::<String>::sink_map_err(
            FramedWrite::new(running.input, codec()),
            io::Error::other,
        );
        let incoming = FramedRead::new(running.output, codec()).map_err(io::Error::other);
        let listener = heard.clone();
        let talk = Client
            .v1()
            .on_receive_notification(
                async move |said: UntypedMessage, _| {
                    lock(&listener).update(said.params["update"].clone());
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| {
                    responder.respond(consent(&request))
                },
                on_receive_request!(),
            )
            .connect_with(Lines::new(outgoing, incoming), |connection| {
                session(connection, scene, model, script, &heard, first)
            });
        let result = tokio::select! {
            result = talk => result,
            () = over.cancelled() => {
                lock(&heard).end_turn();
                Ok(())
            }
        };
        running.process.kill();
        let _ = running.process.wait().await;
        *work = std::mem::take(&mut lock(&heard).work);
        result.map_err(|error| {
            let said = log.rewind().and_then(|()| io::read_to_string(log)).unwrap_or_default();
            let last = said
                .lines()
                .rfind(|line| {
                    line.starts_with(|c: char| !c.is_whitespace())
                        && line.contains(char::is_alphabetic)
                        && !line.trim_end().ends_with([':', '{'])
                })
                .map(|line| format!(" ({})", text::one_line(line, 200)));
            let cause = match &error.data {
                Some(Value::Object(_)) if error.message.contains(':') => error.message.clone(),
                _ => error.to_string(),
            };
            format!("{}: {}{}", self.name, text::one_line(&cause, 400), last.unwrap_or_default())
        })
    }
}

async fn session(
    connection: ConnectionTo<Agent>,
    scene: &TrialContext,
    model: Option<&str>,
    script: &Script<'_>,
    heard: &Mutex<Heard>,
    first: Option<FirstStart>,
) -> Protocol<()> {
    let places = &scene.catalog.places;
    let fault = |cause: &str| agent_client_protocol::Error::new(-32603, cause);
    connection.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
    let opened =
        connection.send_request(NewSessionRequest::new(places.cwd.clone())).block_task().await?;
    first.into_iter().for_each(FirstStart::succeeded);
    let id = opened.session_id;
    // Untyped, since harnesses report usage in a field that the protocol has not settled.
    let ask = async |method: &str, params: Value| {
        connection.send_request(UntypedMessage::new(method, params)?).block_task().await
    };
    if let Some(model) = model {
        // An option's id is the harness's own choice.
        let mut options = opened.config_options.iter().flatten();
        let selector = options.find(|it| it.category == Some(SessionConfigOptionCategory::Model));
        let option = selector.map_or("model", |it| &*it.id.0);
        ask(
            "session/set_config_option",
            json!({"sessionId": id, "configId": option, "value": model}),
        )
        .await?;
    }
    let mut opening = script.messages.first().cloned().unwrap_or_default();
    if script.agent_is_chosen {
        let name = &script.agent.name;
        if ask("session/set_mode", json!({"sessionId": id, "modeId": name})).await.is_err() {
            opening = format!(
                "Have the `{name}` agent do this, and give its answer word for word.\n\n{opening}"
            );
        }
    }
    let wants_verdict = script.agent.contract.output == Output::PassFail;
    opening = [&*opening, &script.appended, if wants_verdict { VERDICT } else { "" }]
        .join("\n\n")
        .trim_end()
        .into();
    let mut paid = 0.0;
    for (at, text) in [&opening].into_iter().chain(script.messages.iter().skip(1)).enumerate() {
        let link = script.reference.iter().filter(|_| at == 0).map(|file| {
            let uri = Url::from_file_path(file).map(String::from).unwrap_or_default();
            json!({"type": "resource_link", "name": places.show(file), "uri": uri})
        });
        let prompt: Vec<Value> =
            [json!({"type": "text", "text": text})].into_iter().chain(link).collect();
        scene.tap.admit().await.map_err(|error| fault(&error))?;
        let before = {
            let work = &mut lock(heard).work;
            work.note(Role::User, text);
            work.failure = None;
            work.calls.len()
        };
        let ended = ask("session/prompt", json!({"sessionId": id, "prompt": prompt})).await;
        let mut heard = lock(heard);
        heard.end_turn();
        let ended = ended?;
        let cost = heard.cost.map(|total| total - std::mem::replace(&mut paid, total));
        let count = |key: &str| ended["usage"][key].as_u64().unwrap_or(0);
        let cached = count("cachedReadTokens");
        let cache_written = count("cachedWriteTokens");
        let output = count("outputTokens") + count("thoughtTokens");
        let usage = Usage {
            input: count("totalTokens").saturating_sub(output),
            output,
            cached,
            cache_written,
            cost,
        };
        scene.tap.meter.charge("the harness", usage);
        let work = &mut heard.work;
        // OpenCode reports a turn's last request alone, which is then just the size of the thread.
        let sizes = [usage.input, usage.input + output, usage.input.saturating_sub(cache_written)];
        if work.calls.len() > before
            && work.tokens_left.is_some_and(|tokens_left| sizes.contains(&tokens_left))
        {
            work.is_usage_partial = true;
            work.note(
                Role::Note,
                "The harness reports only its last request's tokens, so none are counted",
            );
        }
        if ended["usage"].is_object() || cost.is_some() {
            *work.usage.get_or_insert_default() += usage;
        }
        match ended["stopReason"].as_str().unwrap_or_default() {
            "end_turn" if work.answer.is_empty() && work.calls.len() == before => {
                return Err(fault(
                    "it ended its turn with nothing said or done; check its provider",
                ));
            }
            "end_turn" => {}
            reason => {
                work.failure = Some(format!("the harness stopped with `{reason}`"));
                break;
            }
        }
    }
    let work = &mut lock(heard).work;
    let report = check_verdict(&work.answer, &|_| Ok(u64::MAX)).ok();
    (work.verdict, work.findings) =
        report.map_or_else(Default::default, |it| (Some(it.verdict), it.findings));
    Ok(())
}
