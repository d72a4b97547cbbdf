//! Runs a model's own chat template the way transformers does.

use std::io;

use gremio_llm::Request;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde};
use minijinja::{Environment, Error, ErrorKind, Value, context};
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::conversation::Conversation;
use super::{CALL_OPEN, Vocabulary};
use crate::LocalError;

const NAME: &str = "chat";

pub(crate) struct Template {
    environment: Environment<'static>,
    knows_tools: bool,
}

impl Template {
    pub fn new(source: &str, bos_token: String, eos_token: String) -> Result<Self, LocalError> {
        let mut environment = Environment::new();
        environment
            .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_global("bos_token", bos_token);
        environment.add_global("eos_token", eos_token);
        environment.add_function("raise_exception", |message: String| -> Result<Value, Error> {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        // Jinja's own filter escapes `<`, `>`, `&` and `'`, which models were not trained on.
        environment.add_filter("tojson", |value: Value, _: Kwargs| spaced_json(&value));
        environment.add_template_owned(NAME, source.to_string())?;
        // A template with another syntax for calls is treated as having none.
        let knows_tools = source.contains(CALL_OPEN) && !source.contains("<function=");
        Ok(Self { environment, knows_tools })
    }

    /// Whether the template writes calls itself, as Qwen3's does, with each tag on its own line.
    pub fn knows_tools(&self) -> bool {
        self.knows_tools
    }

    /// The prompt, to be encoded by the same vocabulary.
    pub fn render(&self, request: &Request, vocabulary: &Vocabulary) -> Result<String, LocalError> {
        let mut conversation = Conversation::new(request, self.knows_tools, vocabulary);
        match self.run(&conversation) {
            // Some templates raise an exception at a system turn.
            Err(_) if conversation.fold_system() => Ok(self.run(&conversation)?),
            outcome => Ok(outcome?),
        }
    }

    fn run(&self, conversation: &Conversation) -> Result<String, Error> {
        let tools = Some(&conversation.tools).filter(|tools| !tools.is_empty());
        self.environment.get_template(NAME)?.render(context! {
            messages => Serde(&conversation.turns),
            tools => Serde(tools),
            add_generation_prompt => true,
            enable_thinking => false,
        })
    }
}

/// JSON as Python writes it, with a space after each comma and colon.
pub(super) fn spaced_json(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    match value.serialize(&mut Serializer::with_formatter(&mut bytes, Spaced)) {
        Ok(()) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(_) => "null".into(),
    }
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(
        &mut self,
        to: &mut W,
        first: bool,
    ) -> io::Result<()> {
        to.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        to: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(to, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, to: &mut W) -> io::Result<()> {
        to.write_all(b": ")
    }
}
