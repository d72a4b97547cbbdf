//! Apps: MCP servers.

use std::sync::Arc;

use gremio_agent::{Tool, Turn};

use crate::runner::Runner;
use crate::undo::Recorder;

pub(crate) struct Apps;

impl Apps {
    pub fn new(_: &Arc<Runner>, _: &Arc<Recorder>, _: &crate::Keys) -> Self {
        Self
    }

    pub async fn tools(&self, _: &Turn) -> Vec<Arc<dyn Tool>> {
        Vec::new()
    }

    pub async fn ask(
        &self,
        _: &Turn,
        _: &gremio_agent::composer::AppRequest,
    ) -> Result<Vec<gremio_llm::Content>, String> {
        Err("apps cannot be reached yet".into())
    }
}
