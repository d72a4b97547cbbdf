//! Settles which model a turn runs on, and learns what its server makes of it.

use gremio_llm::{Preparation, Sink};
use tokio_util::sync::CancellationToken;

use crate::thread::Shared;
use crate::{Model, ThreadId, Update};

impl Model {
    /// Takes the window and the size that its server gives. Returns what a person should know.
    pub async fn prepare(&mut self, preparation: Preparation, sink: Sink<'_>) -> Option<String> {
        let served = self.provider.prepare(preparation, sink).await;
        self.window = served.window.unwrap_or(self.window);
        self.parameters = served.parameters.or(self.parameters);
        served.notice
    }
}

impl Shared {
    /// Prepares the model of a turn in `thread`. An interruption leaves the model as it was.
    pub(crate) async fn prepare(
        &self,
        model: &mut Model,
        thread: &ThreadId,
        cancel: &CancellationToken,
    ) -> Option<String> {
        let preparation = if self.is_rehearsal { Preparation::Look } else { Preparation::Load };
        let sink = |delta| self.publish(Update::Delta { thread: thread.clone(), delta });
        cancel.run_until_cancelled(model.prepare(preparation, &sink)).await?
    }
}
