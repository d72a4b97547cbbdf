//! Calls a TypeScript or JavaScript tool in a host, and answers what it asks meanwhile.

use std::collections::HashMap;

use base64::Engine;
use gremio_agent::ToolError;
use gremio_catalog::permission::{Action, NETWORK};
use gremio_catalog::{Catalog, ToolKind};
use gremio_sandbox::{Destination, Policy};
use gremio_toolhost::{Fault, FaultKind, Host, Message, Output, Request, Start, fingerprint};
use reqwest::Url;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::access;
use super::installer::ModuleEnvironment;
use super::tool::{Call, CallError, Reply, add_note};
use crate::connections::action_of;

enum Ending {
    Done(Output),
    Threw(Fault),
    /// The tool was granted the network, which a running process cannot be given.
    NeedsNetwork,
}

/// One attempt at a call.
struct Exchange<'a> {
    call: &'a Call<'a>,
    start: &'a Start,
    /// Moves on by the time that a person takes to answer.
    deadline: Instant,
    /// The answer for each site, so that it is asked about once.
    hosts: HashMap<Destination, Result<(), ToolError>>,
}

pub(super) async fn run(call: &mut Call<'_>, key: &str) -> Result<Reply, CallError> {
    let tool = call.tool;
    let caller = call.caller;
    let shared = &tool.shared;
    let file = &tool.file;
    let environment = ModuleEnvironment::of(file, caller);
    loop {
        let start =
            shared.installer.start(file, &environment, call.access.policy.clone(), caller).await?;
        let code = code_version(&caller.catalog(), &environment);
        let mut lease = shared.hosts.lease(&start, code, &shared.runner, &call.access.variables)?;
        let deadline = Instant::now() + caller.timeout();
        let mut exchange = Exchange { call, start: &start, deadline, hosts: HashMap::new() };
        let ending = exchange.run(lease.host(), key).await;
        let printed = lease.host().take_printed();
        let is_sound = matches!(ending, Ok(Ending::Done(_) | Ending::Threw(_)));
        shared.hosts.release(lease, is_sound).await;
        match ending? {
            Ending::Done(output) => return Ok(Reply { printed, ..reply(output, call) }),
            Ending::Threw(fault) => return Err(failure(fault, call, &environment).await),
            Ending::NeedsNetwork => {
                call.access.policy.iter_mut().for_each(|policy| policy.network = true)
            }
        }
    }
}

/// Any tool may share a helper with any other, so a change to one file retires every host.
fn code_version(catalog: &Catalog, environment: &ModuleEnvironment) -> String {
    let modules = catalog.tool_files().filter(|file| file.kind != ToolKind::Script);
    fingerprint(modules.map(|file| &file.digest).chain([&environment.version]))
}

fn reply(Output { text, title, metadata, attachments }: Output, call: &Call) -> Reply {
    let mut reply =
        Reply { text: call.caller.capture().of(&text), title, metadata, ..Reply::default() };
    for attachment in attachments {
        reply.attach(
            &base64::engine::general_purpose::STANDARD.decode(attachment).unwrap_or_default(),
        );
    }
    reply
}

async fn failure(fault: Fault, call: &Call<'_>, environment: &ModuleEnvironment) -> CallError {
    let tool = call.tool;
    let caller = call.caller;
    if fault.kind == FaultKind::Arguments {
        return CallError::Invalid(fault.message);
    }
    let file = caller.places().show(fault.file.as_ref().unwrap_or(&tool.file.origin.path));
    let line = fault.line.map(|line| format!(":{line}")).unwrap_or_default();
    let mut text = format!("`{}` failed at {file}{line}: {}", tool.definition.name, fault.message);
    if fault.kind == FaultKind::Package && environment.can_install() {
        let shared = &tool.shared;
        let installed =
            shared.installer.install(&tool.file, environment, &shared.runner, caller).await;
        let done = "its packages have now been installed; call it again";
        add_note(&mut text, &installed.err().map_or(done.into(), |error| error.to_string()));
    }
    CallError::Failed(caller.capture().of(&text))
}

impl Exchange<'_> {
    /// After an error the host is of no more use.
    async fn run(&mut self, host: &mut Host, key: &str) -> Result<Ending, ToolError> {
        let Call { tool, arguments, access, caller, .. } = self.call;
        let file = &tool.file.origin.path;
        let plugin = tool.file.kind == ToolKind::Plugin;
        let context = &caller.context();
        let online = access.is_online();
        let mut request = Request::Call { file, plugin, context, key, arguments, online };
        loop {
            let next = async {
                host.send(&request).await?;
                host.receive().await
            };
            let Ok(message) = timeout_at(self.deadline, next).await else {
                host.abort().await;
                return Err(self.call.timed_out().into());
            };
            let failed = |why: String| format!("`{}` failed: {why}", tool.definition.name);
            let message = message.map_err(|error| error.to_string());
            let (id, answer) = match message.map_err(|why| caller.capture().of(&failed(why)))? {
                Message::Done(output) => return Ok(Ending::Done(output)),
                Message::Failed { fault } => return Ok(Ending::Threw(fault)),
                Message::Ask { id, permission, .. } if permission == NETWORK && online => {
                    (id, Ok(Value::Null))
                }
                Message::Ask { id, permission, patterns } => {
                    let mut actions = access::asked(&permission, &patterns, caller.places());
                    actions.extend((permission == NETWORK).then(|| Action::whole(NETWORK)));
                    let summary = format!("{permission} {}", patterns.join(", "));
                    match self.authorize(summary.trim_end(), &actions).await {
                        Ok(()) if permission == NETWORK => return Ok(Ending::NeedsNetwork),
                        answer => (id, answer.map(|()| Value::Null)),
                    }
                }
                Message::Fetch { id, request } => (id, self.fetch(request).await),
                _ => return Err(failed("its process answered out of turn".into()).into()),
            };
            let error = answer.as_ref().err().map(ToString::to_string);
            request = Request::Answer { id, value: answer.unwrap_or_default(), error };
        }
    }

    async fn authorize(&mut self, summary: &str, actions: &[Action]) -> Result<(), ToolError> {
        let asked = Instant::now();
        let answer =
            self.call.caller.authorize(&self.call.tool.definition.name, summary, actions).await;
        self.deadline += asked.elapsed();
        answer
    }

    /// Asks about each host once a call.
    async fn admit(&mut self, destination: &Destination, url: &Url) -> Result<(), ToolError> {
        if !self.hosts.contains_key(destination) {
            let summary = format!("fetch {}", url.origin().ascii_serialization());
            let answer = self.authorize(&summary, &[action_of(destination)]).await;
            self.hosts.insert(destination.clone(), answer);
        }
        self.hosts[destination].clone()
    }

    /// Makes the request from a host that has the network and runs no tool.
    async fn fetch(&mut self, mut request: Value) -> Result<Value, ToolError> {
        let url = request["url"].as_str().and_then(|url| Url::parse(url).ok());
        let url = url.filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or("fetch failed: the URL is not of the web")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                "fetch failed: put a user name and password in a header, not the URL".into()
            );
        }
        let destination = Destination::of_url(&url).ok_or("fetch failed: the URL has no host")?;
        self.admit(&destination, &url).await?;
        if let Some(address) = destination.look_up().await.ok().and_then(|found| found.private) {
            self.admit(&address, &url).await?;
        }
        // The tool's process wrote the text, so it is sent as it was read here.
        request["url"] = url.as_str().into();
        let request = &request;
        let shared = &self.call.tool.shared;
        let policy = self.start.policy.clone().map(|policy| Policy { network: true, ..policy });
        let start = Start { policy, ..self.start.clone() };
        let variables = &self.call.access.variables;
        let mut lease = shared.hosts.lease(&start, "fetch".into(), &shared.runner, variables)?;
        let next = async {
            lease.host().send(&Request::Fetch { request }).await?;
            lease.host().receive().await
        };
        let message = timeout_at(self.deadline, next).await;
        let message = match message {
            Ok(received) => received.map_err(|error| error.to_string()),
            Err(_) => Err(self.call.timed_out()),
        };
        shared.hosts.release(lease, message.is_ok()).await;
        match message? {
            Message::Fetched { response } => Ok(response),
            Message::Failed { fault } => Err(format!("fetch failed: {}", fault.message).into()),
            _ => Err("fetch failed".into()),
        }
    }
}
