//! `/btw`: one request that sees the thread, and of which the thread keeps only the cost.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use gremio_agent::composer::Message;
use gremio_agent::{Command, Host};
use gremio_llm::{Content, Preparation, ProviderError, Reply, Request, Stop};

use crate::{Result, Session, VerbError};

/// Asks the model once it is awaited. Dropping it withdraws the question.
pub type SideQuestion = BoxFuture<'static, SideAnswer>;

/// What came of a [`SideQuestion`], for [`Session::take_side_answer`].
pub struct SideAnswer {
    /// The question, as it was asked.
    pub question: String,
    reply: std::result::Result<Reply, ProviderError>,
}

impl Session {
    pub(crate) fn side_question(&self, message: Message) -> SideQuestion {
        let masked = |mut text: String| {
            self.machine.redact(&mut text);
            Content::text(text)
        };
        let mut content = vec![masked(message.text.clone())];
        for attachment in message.attachments {
            content.push(masked(attachment.text));
            content.extend(attachment.image);
        }
        let request =
            Request { cache_key: self.id.to_string(), ..self.ledger.side_request(content) };
        let mut model = self.model();
        let asking = async move {
            model.prepare(Preparation::Load, &|_| {}).await;
            let reply = model.provider.complete(&request, &|_| {}).await;
            SideAnswer { question: message.text, reply }
        };
        asking.boxed()
    }

    /// Adds a side question to the thread's cost, and returns its answer as Markdown.
    #[doc(hidden)]
    pub async fn take_side_answer(&mut self, answer: SideAnswer) -> Result<String> {
        let reply = answer.reply.map_err(|error| VerbError::SideQuestion(error.into()))?;
        self.open_thread().await?;
        self.command(Command::Charge(reply.usage));
        let text = reply.text();
        if text.trim().is_empty() {
            return Err(VerbError::NoSideAnswer.into());
        }
        let ending = if reply.stop == Stop::Length { "\n\n(cut short)" } else { "" };
        Ok(text + ending)
    }
}
