//! The routes. Each is described where it is written, and the description is built from them.

mod access;
mod files;
mod library;
mod live;
mod messages;
mod rooms;
mod sign_in;
mod streams;

use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

type Routes = OpenApiRouter<App>;

pub fn all() -> Routes {
    Routes::new()
        .merge(sign_in::routes())
        .merge(access::routes())
        .merge(rooms::routes())
        .merge(messages::routes())
        .merge(streams::routes())
        .merge(files::routes())
        .merge(live::routes())
        .merge(library::routes())
}

/// The path of a room.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct RoomPath {
    /// The room's id.
    room: String,
}

/// The path of something in a room, such as a person or an upload.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct ItemPath {
    /// The room's id.
    room: String,
    name: String,
}

/// Declares an answer that is an object with one list, so that fields can be added to it later.
macro_rules! list {
    ($name:ident { $field:ident: $item:ty }) => {
        #[derive(serde::Serialize, utoipa::ToSchema)]
        struct $name {
            $field: Vec<$item>,
        }
    };
}
use list;
