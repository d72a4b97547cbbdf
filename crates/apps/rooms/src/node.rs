//! One server process: it builds the parts, gives each what it needs, and runs their background
//! work.

use std::sync::Arc;
use std::time::Duration;

use gremio_catalog::Catalog;
use gremio_session::Embedded;
use gremio_session::voice::Transcriber;
use tokio_util::sync::CancellationToken;

use crate::devices::DeviceHolder;
use crate::edit::Editor;
use crate::feed::{Hub, Presence, Relay, Webhook};
use crate::library::{Catalogs, Drafts};
use crate::metrics::Counters;
use crate::post::MessageReader;
use crate::report::Reporter;
use crate::store::{self, Purpose, Store};
use crate::turn::{Scheduler, TurnOpener, TurnQueue, TurnRunner};
use crate::workspace::Workspace;
use crate::{
    Attachments, ContextWindows, Dictation, Error, History, Invitations, Libraries, Marketplaces,
    Members, Menus, Metrics, People, Posting, Report, Result, Rooms, Shares, Streams, Tokens,
    TurnControls,
};

pub struct Config {
    /// The server's own catalog. Its settings, rules and trust hold for everyone.
    pub catalog: Catalog,
    pub embedded: Arc<dyn Embedded>,
    pub limits: Limits,
    pub report: Report,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// How many turns of other agents one that a person woke may lead to.
    pub hops: u64,
    /// What those turns may cost, in US dollars.
    pub chain_cost: f64,
    /// How many turns one node runs at once.
    pub turns_at_once: usize,
    /// How long a silent node keeps its turns.
    pub lease: Duration,
}

/// One server process. A caller takes the parts that it needs from the public fields.
pub struct Node {
    pub people: Arc<People>,
    pub tokens: Arc<Tokens>,
    pub invitations: Arc<Invitations>,
    pub rooms: Arc<Rooms>,
    pub members: Arc<Members>,
    pub posting: Arc<Posting>,
    pub history: Arc<History>,
    pub streams: Arc<Streams>,
    pub attachments: Arc<Attachments>,
    pub shares: Arc<Shares>,
    pub context_windows: Arc<ContextWindows>,
    pub turn_controls: Arc<TurnControls>,
    pub libraries: Arc<Libraries>,
    pub marketplaces: Arc<Marketplaces>,
    pub menus: Arc<Menus>,
    pub dictation: Arc<Dictation>,
    pub metrics: Arc<Metrics>,
    foundation: Foundation,
}

/// What the parts are built from. No part is given the whole of it.
struct Foundation {
    store: Store,
    workspace: Arc<Workspace>,
    queue: Arc<TurnQueue>,
    counters: Arc<Counters>,
    hub: Arc<Hub>,
    relay: Arc<Relay>,
    presence: Arc<Presence>,
    editor: Arc<Editor>,
    catalogs: Arc<Catalogs>,
    reader: Arc<MessageReader>,
    limits: Limits,
    reporter: Reporter,
    /// This ends the streams and the background work.
    closing: CancellationToken,
}

impl Node {
    /// Opens the store, and starts to take turns from its queue.
    pub async fn open(config: Config) -> Result<Self> {
        let embedded = config.embedded.clone();
        let node = Self::assemble(Foundation::open(config).await?, embedded);
        node.foundation.start_turns();
        node.foundation.start_devices();
        node.start_housekeeping();
        Ok(node)
    }

    /// Lets running turns finish until `grace` ends, and hands the rest back to the queue. Then
    /// every stream ends.
    pub async fn stop(&self, grace: impl Future<Output = ()>) {
        let Foundation { store, queue, relay, presence, reporter, closing, .. } = &self.foundation;
        queue.stop(grace).await;
        closing.cancel();
        reporter.ok_or_warn(presence.withdraw().await);
        reporter.ok_or_warn(store::captures::release(store, relay.node_id()).await);
        tracing::debug!(node = relay.node_id(), "the node has stopped");
    }

    /// Fails if the store does not answer, or the node is stopping.
    pub async fn health(&self) -> Result<()> {
        if self.foundation.queue.is_stopping() {
            return Err(Error::unavailable("this server is stopping"));
        }
        Ok(store::node::ping(&self.foundation.store).await?)
    }

    /// `SQLite` or `PostgreSQL`.
    pub fn store_name(&self) -> &'static str {
        self.foundation.store.name()
    }

    fn assemble(foundation: Foundation, embedded: Arc<dyn Embedded>) -> Self {
        let Foundation { store, workspace, relay, editor, catalogs, reporter, .. } = &foundation;
        let rooms = Arc::new(Rooms {
            store: store.clone(),
            editor: editor.clone(),
            relay: relay.clone(),
            catalogs: catalogs.clone(),
            workspace: workspace.clone(),
        });
        let streams = Arc::new(Streams {
            store: store.clone(),
            hub: foundation.hub.clone(),
            presence: foundation.presence.clone(),
            reporter: reporter.clone(),
            closing: foundation.closing.clone(),
            open_streams: Arc::default(),
        });
        let context_windows =
            Arc::new(ContextWindows { store: store.clone(), workspace: workspace.clone() });
        let drafts = Drafts { store: store.clone(), workspace: workspace.clone() };
        Self {
            people: Arc::new(People {
                store: store.clone(),
                editor: editor.clone(),
                relay: relay.clone(),
                rooms: rooms.clone(),
            }),
            tokens: Arc::new(Tokens { store: store.clone(), relay: relay.clone() }),
            invitations: Arc::new(Invitations {
                store: store.clone(),
                editor: editor.clone(),
                workspace: workspace.clone(),
                reporter: reporter.clone(),
            }),
            members: Arc::new(Members {
                store: store.clone(),
                editor: editor.clone(),
                catalogs: catalogs.clone(),
            }),
            posting: Arc::new(Posting {
                store: store.clone(),
                editor: editor.clone(),
                reader: foundation.reader.clone(),
                catalogs: catalogs.clone(),
                context_windows: context_windows.clone(),
                workspace: workspace.clone(),
                limits: foundation.limits,
            }),
            history: Arc::new(History { store: store.clone(), relay: relay.clone() }),
            attachments: Arc::new(Attachments::new(
                store.clone(),
                editor.clone(),
                workspace.clone(),
            )),
            shares: Arc::new(Shares { store: store.clone(), editor: editor.clone() }),
            turn_controls: Arc::new(TurnControls { editor: editor.clone() }),
            libraries: Arc::new(Libraries { catalogs: catalogs.clone(), drafts: drafts.clone() }),
            marketplaces: Arc::new(Marketplaces {
                catalogs: catalogs.clone(),
                drafts,
                finder: workspace.finder.clone(),
            }),
            menus: Arc::new(Menus::new(store.clone(), catalogs.clone(), workspace.clone())),
            dictation: Arc::new(Dictation::new(Transcriber::new(&workspace.base, embedded))),
            metrics: Arc::new(Metrics {
                store: store.clone(),
                counters: foundation.counters.clone(),
                queue: foundation.queue.clone(),
                streams: streams.clone(),
            }),
            rooms,
            streams,
            context_windows,
            foundation,
        }
    }

    /// Once in each lease, clears away what nobody uses any more, and renews this node's presence.
    fn start_housekeeping(&self) {
        let hub = self.foundation.hub.clone();
        let presence = self.foundation.presence.clone();
        let shares = self.shares.clone();
        let reporter = self.foundation.reporter.clone();
        let closing = self.foundation.closing.clone();
        let pause = self.foundation.limits.lease;
        tokio::spawn(async move {
            while closing.run_until_cancelled(tokio::time::sleep(pause)).await.is_some() {
                hub.drop_unused_channels();
                reporter.ok_or_warn(presence.renew().await);
                reporter.ok_or_warn(shares.end_abandoned().await);
            }
        });
    }
}

impl Foundation {
    async fn open(Config { catalog, embedded, limits, report }: Config) -> Result<Self> {
        let reporter = Reporter::new(report);
        let webhook = Webhook::from_environment(&catalog.places, &reporter)?;
        let store = Store::open(&catalog.places, Purpose::Serve).await?;
        if let Some(warning) = store.warning() {
            reporter.warn(warning);
        }
        let workspace = Arc::new(Workspace::new(catalog, embedded)?);
        if !store.is_shared() {
            store::node::forget_previous_server(&store).await?;
        }
        let closing = CancellationToken::new();
        let queue = Arc::new(TurnQueue::default());
        let counters = Arc::new(Counters::default());
        let hub = Arc::new(Hub::default());
        let relay =
            Relay::start(store.clone(), hub.clone(), queue.clone(), reporter.clone(), &closing);
        tracing::debug!(node = relay.node_id(), "the node has started");
        let presence = Arc::new(Presence {
            store: store.clone(),
            relay: relay.clone(),
            reporter: reporter.clone(),
            closing: closing.clone(),
            // It is renewed once in each lease, so it outlasts a few renewals that fail.
            lease: 4 * limits.lease,
        });
        let editor = Arc::new(Editor {
            store: store.clone(),
            hub: hub.clone(),
            relay: relay.clone(),
            queue: queue.clone(),
            counters: counters.clone(),
            webhook,
        });
        let catalogs = Arc::new(Catalogs::new(store.clone(), workspace.clone()));
        let reader = Arc::new(MessageReader {
            store: store.clone(),
            catalogs: catalogs.clone(),
            workspace: workspace.clone(),
        });
        Ok(Self {
            store,
            workspace,
            queue,
            counters,
            hub,
            relay,
            presence,
            editor,
            catalogs,
            reader,
            limits,
            reporter,
            closing,
        })
    }

    fn start_turns(&self) {
        let opener = TurnOpener {
            store: self.store.clone(),
            editor: self.editor.clone(),
            catalogs: self.catalogs.clone(),
            reader: self.reader.clone(),
            workspace: self.workspace.clone(),
            reporter: self.reporter.clone(),
            node_id: self.relay.node_id().into(),
            snapshots: Arc::default(),
        };
        let runner = Arc::new(TurnRunner {
            store: self.store.clone(),
            editor: self.editor.clone(),
            hub: self.hub.clone(),
            relay: self.relay.clone(),
            queue: self.queue.clone(),
            counters: self.counters.clone(),
            workspace: self.workspace.clone(),
            reporter: self.reporter.clone(),
            limits: self.limits,
            opener,
        });
        let scheduler = Scheduler {
            store: self.store.clone(),
            queue: self.queue.clone(),
            reporter: self.reporter.clone(),
            node_id: self.relay.node_id().into(),
            limits: self.limits,
            has_devices: self.workspace.has_devices(),
            runner,
        };
        tokio::spawn(scheduler.run());
    }

    fn start_devices(&self) {
        // A room's devices are captured by the node that runs its turns.
        if self.limits.turns_at_once == 0 || !self.workspace.has_devices() {
            return;
        }
        let holder = DeviceHolder {
            store: self.store.clone(),
            editor: self.editor.clone(),
            relay: self.relay.clone(),
            queue: self.queue.clone(),
            workspace: self.workspace.clone(),
            reporter: self.reporter.clone(),
            lease: self.limits.lease,
        };
        tokio::spawn(holder.run(self.closing.clone()));
    }
}
