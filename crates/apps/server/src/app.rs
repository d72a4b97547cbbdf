//! What the routes are given. A route names the part of the node that it needs, as a [`Part`].

use std::sync::Arc;

use axum::extract::{FromRef, State};
use gremio_rooms::{
    Attachments, ContextWindows, Dictation, History, Invitations, Libraries, Marketplaces, Members,
    Menus, Metrics, Node, People, Posting, Report, Rooms, Shares, Streams, Tokens, TurnControls,
};
use url::Url;

use crate::cookies::Cookies;
use crate::rates::Rates;
use crate::{Config, Oidc};

/// The extractor by which a route asks for one part of the node, or for the [`Site`].
pub type Part<T> = State<Arc<T>>;

/// The router's state.
#[derive(Clone)]
pub struct App {
    pub node: Arc<Node>,
    pub site: Arc<Site>,
}

/// What concerns HTTP alone: where the server is, and how it knows and limits its callers.
pub struct Site {
    /// Where people reach the server.
    pub url: Url,
    pub cookies: Cookies,
    pub rates: Rates,
    pub oidc: Option<Oidc>,
    pub report: Report,
}

impl App {
    pub fn new(Config { node, url, rate, oidc, report }: Config) -> Self {
        let site = Site { cookies: Cookies::new(&url), rates: Rates::new(rate), url, oidc, report };
        Self { node, site: Arc::new(site) }
    }
}

impl FromRef<App> for Arc<Site> {
    fn from_ref(app: &App) -> Self {
        app.site.clone()
    }
}

impl FromRef<App> for Arc<Node> {
    fn from_ref(app: &App) -> Self {
        app.node.clone()
    }
}

/// Lets routes ask for each of these fields of the node by its type.
macro_rules! parts {
    ($($field:ident: $part:ty,)*) => {$(
        impl FromRef<App> for Arc<$part> {
            fn from_ref(app: &App) -> Self {
                app.node.$field.clone()
            }
        }
    )*};
}

parts! {
    attachments: Attachments,
    context_windows: ContextWindows,
    dictation: Dictation,
    history: History,
    invitations: Invitations,
    libraries: Libraries,
    marketplaces: Marketplaces,
    members: Members,
    menus: Menus,
    metrics: Metrics,
    people: People,
    posting: Posting,
    rooms: Rooms,
    shares: Shares,
    streams: Streams,
    tokens: Tokens,
    turn_controls: TurnControls,
}
