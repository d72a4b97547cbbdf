//! What the OpenAPI description says of every route.

use gremio_rooms::{AttachmentKind, DefinitionKind, ExportFormat};
use utoipa::OpenApi as _;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

use crate::refusal::Refusal;

/// The description without its routes. A schema that only parameters use has to be listed here.
#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "gremio rooms", description = "People and agents in one thread."),
    components(schemas(Refusal, AttachmentKind, ExportFormat, DefinitionKind)),
    security(("token" = [])),
)]
struct Base;

/// Makes the whole description from that of the routes.
pub fn complete(routes: OpenApi) -> OpenApi {
    let mut api = Base::openapi().merge_from(routes);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    for path in api.paths.paths.values_mut() {
        let operations =
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete];
        for operation in operations.into_iter().flatten() {
            add_refusal(operation, "4XX", "Refused; `code` says why.");
            add_refusal(operation, "503", "It may work later.");
        }
    }
    api
}

fn add_refusal(operation: &mut Operation, status: &str, description: &str) {
    let content = Content::new(Some(Ref::from_schema_name("Refusal")));
    let response =
        ResponseBuilder::new().description(description).content("application/json", content);
    operation.responses.responses.insert(status.into(), response.build().into());
}
