//! The routes. Each is described where it is written, and the description is built from them.

mod access;
mod files;
mod library;
mod live;
mod rooms;
mod signing;
mod streams;
mod talk;

use std::sync::Arc;

use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;

use crate::Server;
use crate::refusal::Result;

type Routes = OpenApiRouter<Arc<Server>>;

pub fn all() -> Routes {
    let parts = [
        signing::routes,
        access::routes,
        rooms::routes,
        talk::routes,
        streams::routes,
        files::routes,
        live::routes,
        library::routes,
    ];
    parts.into_iter().fold(Routes::new(), |all, part| all.merge(part()))
}

fn done(result: gremio_rooms::Result<()>) -> Result<StatusCode> {
    result?;
    Ok(StatusCode::NO_CONTENT)
}

/// An object with one list, so that fields can be added to it.
macro_rules! list {
    ($name:ident { $field:ident: $item:ty }) => {
        #[derive(serde::Serialize, utoipa::ToSchema)]
        struct $name {
            $field: Vec<$item>,
        }
    };
}
use list;
