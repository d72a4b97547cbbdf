//! What the description says of every route.

use utoipa::OpenApi as _;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

use crate::refusal::Refusal;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "gremio rooms", description = "People and agents in one thread."),
    components(schemas(Refusal, gremio_rooms::AttachmentKind, gremio_rooms::Export, gremio_rooms::Sort)),
    security(("token" = [])),
)]
struct Frame;

pub fn completed(routes: OpenApi) -> OpenApi {
    let mut api = Frame::openapi().merge_from(routes);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    for path in api.paths.paths.values_mut() {
        for operation in
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete]
                .into_iter()
                .flatten()
        {
            for (status, about) in
                [("4XX", "Refused; `code` says why."), ("503", "It may work later.")]
            {
                let content = Content::new(Some(Ref::from_schema_name("Refusal")));
                let response =
                    ResponseBuilder::new().description(about).content("application/json", content);
                operation.responses.responses.insert(status.into(), response.build().into());
            }
        }
    }
    api
}
