//! Answers a client's requests, and tells it when its lists are out of date.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, Weak};

use gremio_agent::{ClientOffer, ExternalClient, Options, Status, ThreadId};
use gremio_sys::{lock, text};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, ListPromptsResult, ListToolsResult, PaginatedRequestParams,
    ProgressToken, ProtocolVersion, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use crate::definitions::{self, Definitions};
use crate::relay::{CallRecord, Relay};
use crate::{Error, PARENT, Setup, model, prompts, tools, wire};

/// The most calls that run at once. Any others wait.
const MAX_CALLS_AT_ONCE: u32 = 16;
const INSTRUCTIONS: &str = "This project's skills, docs, tools and agents. A loaded skill \
    is a rule to follow for the rest of the conversation.";
/// Later revisions replace the session, which loaded skills and approvals belong to.
static NEWEST_PROTOCOL: ProtocolVersion = ProtocolVersion::V_2025_11_25;

type Context = RequestContext<RoleServer>;

pub struct Server {
    client: ExternalClient,
    definitions: Definitions,
    yes: bool,
    note: fn(&str),
    noted: std::sync::Mutex<HashSet<String>>,
    slots: Semaphore,
    /// What the client was last told, once it has asked.
    listed_tools: Mutex<Option<Vec<ClientOffer>>>,
    listed_prompts: Mutex<Option<u64>>,
}

impl Server {
    pub async fn new(Setup { mut loaded, embedded, yes, note }: Setup) -> Result<Self, Error> {
        let has_model = model::choose(&mut loaded, &*embedded, note)?;
        let trust = loaded.given_trust().cloned();
        let loaded = loaded.edit_catalog(|catalog| definitions::adapt(catalog, has_model))?;
        let (client, options) = loaded.open().await?.into_external_client(has_model);
        let options = Options { parent: Some(ThreadId(PARENT.into())), ..options };
        Ok(Self {
            client,
            definitions: Definitions::new(options, trust, has_model, note),
            yes,
            note,
            noted: Default::default(),
            slots: Semaphore::new(MAX_CALLS_AT_ONCE as usize),
            listed_tools: Mutex::default(),
            listed_prompts: Mutex::default(),
        })
    }

    /// Follows the disk for ever.
    pub async fn watch(&self, peer: &Peer<RoleServer>) {
        let mut known = Weak::new();
        loop {
            let options = self.definitions.fresh().await;
            if !std::mem::replace(&mut known, Arc::downgrade(&options.catalog)).ptr_eq(&known) {
                self.announce_tools(peer).await;
                let mut listed = self.listed_prompts.lock().await;
                if listed.take_if(|listed| *listed != prompts::fingerprint(&options)).is_some() {
                    *listed = Some(prompts::fingerprint(&options));
                    let _ = peer.notify_prompt_list_changed().await;
                }
            }
            tokio::time::sleep(definitions::pause(&options.catalog)).await;
        }
    }

    pub async fn calls_ended(&self) {
        let _ = self.slots.acquire_many(MAX_CALLS_AT_ONCE).await;
    }

    async fn announce_tools(&self, peer: &Peer<RoleServer>) {
        let mut listed = self.listed_tools.lock().await;
        let Some(listed) = listed.as_mut() else { return };
        let tools = self.tools(peer, CancellationToken::new()).await;
        if *listed != tools {
            *listed = tools;
            let _ = peer.notify_tool_list_changed().await;
        }
    }

    async fn tools(&self, peer: &Peer<RoleServer>, cancel: CancellationToken) -> Vec<ClientOffer> {
        let client_request = self.client.request(self.definitions.fresh().await, cancel);
        let (tools, _) = self.relay(peer, None, &client_request, client_request.tools()).await;
        tools
    }

    async fn relay<T>(
        &self,
        peer: &Peer<RoleServer>,
        token: Option<ProgressToken>,
        client_request: &gremio_agent::ClientRequest<'_>,
        work: impl Future<Output = T>,
    ) -> (T, CallRecord) {
        // Each call would say again what a turn says once.
        let note = |message: &str| {
            if lock(&self.noted).insert(message.into()) {
                (self.note)(message);
            }
        };
        Relay { peer, token, yes: self.yes, note: &note }.relay(client_request, work).await
    }

    async fn slot(&self, context: &Context) -> Result<SemaphorePermit<'_>, ErrorData> {
        let slot = context.ct.run_until_cancelled(self.slots.acquire()).await;
        slot.and_then(Result::ok).ok_or_else(|| ErrorData::internal_error("it was cancelled", None))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let info = json!({
            "protocolVersion": NEWEST_PROTOCOL,
            "capabilities": {"tools": {"listChanged": true}, "prompts": {"listChanged": true}},
            "serverInfo": {"name": "gremio", "version": env!("CARGO_PKG_VERSION")},
            "instructions": INSTRUCTIONS,
        });
        wire(info).unwrap_or_default()
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::known_up_to(&NEWEST_PROTOCOL).into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut listed = self.listed_tools.lock().await;
        let tools = listed.insert(self.tools(&context.peer, context.ct.clone()).await);
        wire(json!({"tools": tools.iter().map(tools::describe).collect::<Vec<_>>()}))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let _slot = self.slot(&context).await?;
        let options = self.definitions.fresh().await;
        let loaded = self.client.loaded_skills();
        let client_request = self.client.request(options.clone(), context.ct.clone());
        let call = client_request
            .call(&request.name, Value::Object(request.arguments.unwrap_or_default()));
        let token = context.meta.get_progress_token();
        let (outcome, record) = self.relay(&context.peer, token, &client_request, call).await;
        tracing::debug!(tool = &*request.name, status = ?outcome.status, "a client's call ended");
        if loaded != self.client.loaded_skills() {
            self.announce_tools(&context.peer).await;
        }
        // The protocol has an error for an unknown tool, and a result for one that failed.
        if record.result.is_none() && outcome.status == Status::Failed {
            let offered = self.tools(&context.peer, context.ct.clone()).await;
            if !offered.iter().any(|tool| tool.spec.name == *request.name) {
                return Err(ErrorData::invalid_params(outcome.error.unwrap_or_default(), None));
            }
        }
        let result = tools::result(&request.name, &outcome, record, &options.catalog);
        wire::<CallToolResult>(result).map(Into::into)
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        let mut listed = self.listed_prompts.lock().await;
        let options = self.definitions.fresh().await;
        let cursor = request.and_then(|request| request.cursor);
        if cursor.is_none() {
            *listed = Some(prompts::fingerprint(&options));
        }
        wire(prompts::page(&options, cursor.as_deref()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let _slot = self.slot(&context).await?;
        let invalid = |message: String| ErrorData::invalid_params(message, None);
        let options = self.definitions.fresh().await;
        let skill = options.catalog.invocable(&request.name).filter(|skill| skill.user_invocable);
        let skill = skill.ok_or_else(|| {
            let name = text::one_line(&request.name, 80);
            invalid(format!(
                "there is no prompt `{name}`; `gremio list` shows those that there are"
            ))
        })?;
        let arguments = match request
            .arguments
            .as_ref()
            .and_then(|arguments| arguments.get(prompts::ARGUMENT))
        {
            Some(Value::String(arguments)) => arguments.trim(),
            Some(_) => return Err(invalid(format!("`{}` must be a string", prompts::ARGUMENT))),
            None => "",
        };
        let client_request = self.client.request(options.clone(), context.ct.clone());
        let token = context.meta.get_progress_token();
        let work = client_request.invoke(skill, arguments);
        let (mut outcome, _) = self.relay(&context.peer, token, &client_request, work).await;
        if outcome.status != Status::Done {
            return Err(invalid(outcome.error.unwrap_or("it was interrupted".into())));
        }
        self.announce_tools(&context.peer).await;
        tools::point_to_side_files(&mut outcome.answer);
        let message = json!({"role": "user", "content": {"type": "text", "text": outcome.answer}});
        wire::<GetPromptResult>(json!({"messages": [message]})).map(Into::into)
    }
}
