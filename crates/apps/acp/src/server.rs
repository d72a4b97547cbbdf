//! Answers the requests that belong to no session, and passes the rest to theirs.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol::Error;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::*;
use gremio_host::{Sqlite, ThreadSummary};
use gremio_sys::lock;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::Setup;
use crate::editor::{Connection, Editor, Responder, respond};
use crate::failure::{self, Result};
use crate::opening::{self, Opening};
use crate::task::{SessionTask, Work};

const THREADS_PER_PAGE: usize = 100;
/// How long the last hooks of all threads may take. What is still running then is killed.
const CLOSING_TIME: Duration = Duration::from_secs(10);
const STORED_KEY: &str = "stored-key";

pub struct Server {
    setup: Arc<Setup>,
    takes_notices: AtomicBool,
    takes_forms: AtomicBool,
    sessions: Mutex<HashMap<SessionId, UnboundedSender<Work>>>,
    tasks: Mutex<JoinSet<()>>,
    closing: CancellationToken,
}

impl Server {
    pub fn new(setup: Setup) -> Self {
        Self {
            setup: Arc::new(setup),
            takes_notices: AtomicBool::new(false),
            takes_forms: AtomicBool::new(false),
            sessions: Mutex::default(),
            tasks: Mutex::default(),
            closing: CancellationToken::new(),
        }
    }

    /// Answers a request or passes it on. It never waits, since no other message is read meanwhile.
    pub fn route(self: &Arc<Self>, request: ClientRequest, responder: Responder, to: Connection) {
        tracing::debug!(method = responder.method(), "an editor sent a request");
        let takes_forms = self.takes_forms.load(Ordering::Relaxed);
        let opening =
            |cwd, servers, thread, replays| Opening { cwd, servers, thread, replays, takes_forms };
        match request {
            ClientRequest::InitializeRequest(request) => {
                respond(responder, Ok(self.initialize(&request)))
            }
            ClientRequest::AuthenticateRequest(request) => {
                respond(responder, authenticate(&request))
            }
            ClientRequest::ListSessionsRequest(request) => {
                respond(responder, self.list(request.cwd.as_deref(), request.cursor.as_deref()))
            }
            ClientRequest::NewSessionRequest(request) => {
                self.open(opening(request.cwd, request.mcp_servers, None, false), responder, to)
            }
            ClientRequest::LoadSessionRequest(request) => self.open(
                opening(request.cwd, request.mcp_servers, Some(request.session_id), true),
                responder,
                to,
            ),
            ClientRequest::ResumeSessionRequest(request) => {
                let opening =
                    opening(request.cwd, request.mcp_servers, Some(request.session_id), false);
                self.open(opening, responder, to)
            }
            ClientRequest::PromptRequest(request) => {
                self.pass(&request.session_id, Work::Prompt(request.prompt, responder))
            }
            ClientRequest::SetSessionModeRequest(request) => {
                self.pass(&request.session_id, Work::SetMode(request.mode_id, responder))
            }
            ClientRequest::SetSessionConfigOptionRequest(request) => self.pass(
                &request.session_id,
                Work::SetOption(request.config_id, request.value, responder),
            ),
            ClientRequest::CloseSessionRequest(request) => {
                self.pass(&request.session_id, Work::Close(responder))
            }
            _ => drop(responder.respond_with_error(Error::method_not_found())),
        }
    }

    pub fn cancel(&self, id: &SessionId) {
        self.pass(id, Work::Cancel);
    }

    pub async fn close(&self) {
        self.closing.cancel();
        let mut tasks = std::mem::take(&mut *lock(&self.tasks));
        let all = async { while tasks.join_next().await.is_some() {} };
        if tokio::time::timeout(CLOSING_TIME, all).await.is_err() {
            tasks.shutdown().await;
        }
    }

    fn pass(&self, id: &SessionId, work: Work) {
        let refused = match lock(&self.sessions).get(id) {
            Some(session) => session.send(work).err().map(|refused| refused.0),
            None => Some(work),
        };
        if let Some(responder) = refused.and_then(Work::into_responder) {
            let message = format!("the session `{id}` is not open; load it, or start a new one");
            drop(responder.respond_with_error(failure::no_session(id, message)));
        }
    }

    fn open(self: &Arc<Self>, opening: Opening, responder: Responder, connection: Connection) {
        let server = self.clone();
        let (sender, inbox) = unbounded_channel();
        lock(&self.sessions).retain(|_, session| !session.is_closed());
        // An editor may load a session that it still has open, whose thread must be given up first.
        let earlier = opening.thread.clone().and_then(|id| {
            let earlier = lock(&self.sessions).insert(id, sender.clone())?;
            drop(earlier.send(Work::Replaced));
            Some(earlier)
        });
        let mut tasks = lock(&self.tasks);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(async move {
            if let Some(earlier) = earlier {
                earlier.closed().await;
            }
            let is_new = opening.thread.is_none();
            let opened = server.closing.run_until_cancelled(opening.open(server.setup.clone()));
            let opened = match opened.await.unwrap_or(Err(Error::request_cancelled())) {
                Ok(opened) => opened,
                Err(error) => return drop(responder.respond_with_error(error)),
            };
            let session = SessionId::new(opened.session.id().0.clone());
            if is_new {
                lock(&server.sessions).insert(session.clone(), sender);
            }
            let takes_notices = server.takes_notices.load(Ordering::Relaxed);
            let editor = Editor { connection, session, takes_notices };
            SessionTask::start(opened, editor, responder).run(inbox, &server.closing).await
        });
    }

    fn initialize(&self, request: &InitializeRequest) -> InitializeResponse {
        let client = &request.client_capabilities;
        let takes_notices =
            client.session.as_ref().is_some_and(|session| session.notices.is_some());
        self.takes_notices.store(takes_notices, Ordering::Relaxed);
        let takes_forms = client.elicitation.as_ref().is_some_and(|can| can.supports_form());
        self.takes_forms.store(takes_forms, Ordering::Relaxed);
        let sessions = SessionCapabilities::new()
            .list(SessionListCapabilities::new())
            .resume(SessionResumeCapabilities::new())
            .close(SessionCloseCapabilities::new());
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(McpCapabilities::new().http(true))
            .session_capabilities(sessions);
        let method = if client.auth.terminal {
            AuthMethod::Terminal(
                AuthMethodTerminal::new("login", "Store a provider's key")
                    .args(vec!["--login".into()]),
            )
        } else {
            AuthMethod::Agent(
                AuthMethodAgent::new(STORED_KEY, "Use a stored key")
                    .description("Run `gremio login` in a terminal first"),
            )
        };
        InitializeResponse::new(ProtocolVersion::V1)
            .agent_info(Implementation::new("gremio", env!("CARGO_PKG_VERSION")).title("Gremio"))
            .agent_capabilities(capabilities)
            .auth_methods(vec![method])
    }

    /// A thread belongs to a project, so it is listed under every folder of that.
    fn list(&self, cwd: Option<&Path>, cursor: Option<&str>) -> Result<ListSessionsResponse> {
        let places = cwd.map(|cwd| opening::places_at(&self.setup, cwd)).transpose()?;
        let skipped = cursor.map_or(Ok(0), str::parse::<usize>);
        let skipped = skipped.map_err(|_| failure::usage("that is no cursor; list without one"))?;
        let threads =
            Sqlite::new(&self.setup.places).list(places.as_ref().map(|places| &*places.root));
        let threads = threads.map_err(failure::of)?;
        let info = |thread: &ThreadSummary| {
            SessionInfo::new(thread.id.0.clone(), cwd.unwrap_or(&thread.root))
                .title(Some(thread.title.clone()).filter(|title| !title.is_empty()))
                .updated_at(thread.updated.to_string())
        };
        let page = threads.iter().skip(skipped).take(THREADS_PER_PAGE).map(info).collect();
        let next =
            Some(skipped.saturating_add(THREADS_PER_PAGE)).filter(|next| *next < threads.len());
        Ok(ListSessionsResponse::new(page).next_cursor(next.map(|next| next.to_string())))
    }
}

/// Which key is needed depends on a project's settings, so it is looked for when a session opens.
fn authenticate(request: &AuthenticateRequest) -> Result<AuthenticateResponse> {
    match &*request.method_id.0 {
        STORED_KEY => Ok(AuthenticateResponse::new()),
        other => Err(failure::usage(format!("`{other}` is no way to sign in; run `gremio login`"))),
    }
}
