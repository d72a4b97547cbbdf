//! Custom tools.

use std::sync::Arc;

use gremio_agent::{Tool, Turn};

use crate::runner::Runner;
use crate::undo::Recorder;

pub(crate) struct CustomTools;

impl CustomTools {
    pub fn new(_: &Arc<Runner>, _: &Arc<Recorder>) -> Self {
        Self
    }

    pub async fn tools(&self, _: &Turn) -> Vec<Arc<dyn Tool>> {
        Vec::new()
    }
}
