//! What a reply may say: text, an answer in a required format, or calls that fit their tools'
//! schemas.

use std::sync::Arc;

use gremio_llm::{AnswerFormat, Request, ToolSpec};
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, SimpleVob, TokEnv};
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};

use super::{CALL_CLOSE, CALL_OPEN, Vocabulary, closing};
use crate::LocalError;

const MOST_CALLS: usize = 8;

/// A relative path to a file with an extension, outside hidden folders.
const ANY_PATH: &str =
    r"/([A-Za-z0-9_][A-Za-z0-9_.-]{0,60}\/){0,12}[A-Za-z0-9_][A-Za-z0-9_.-]{0,60}\.[a-z]{1,10}/";

/// Compiles grammars for one vocabulary.
pub(crate) struct Grammars {
    factory: ParserFactory,
    /// What stands between a call's tags and its JSON.
    padding: &'static str,
}

impl Grammars {
    pub fn new(vocabulary: &Vocabulary, tags_on_own_lines: bool) -> Result<Self, LocalError> {
        let tokens: TokEnv = Arc::new(ApproximateTokEnv::new(vocabulary.trie().clone()));
        let mut factory = ParserFactory::new_simple(&tokens).map_err(LocalError::inference)?;
        factory.quiet();
        Ok(Self { factory, padding: if tags_on_own_lines { "\n" } else { "" } })
    }

    pub fn for_request(&self, request: &Request) -> Result<Grammar, LocalError> {
        let schemas = request.tools.iter().map(|tool| json_rule(&tool.parameters));
        let matcher = self.compile(self.source(request, schemas)).or_else(|_| {
            // One tool's odd schema must not stop the others. That tool checks its own arguments.
            let schemas = request.tools.iter().map(|tool| {
                let rule = json_rule(&tool.parameters);
                match self.compile(format!("start: {rule}")) {
                    Ok(_) => rule,
                    Err(_) => json_rule(&json!({"type": "object"})),
                }
            });
            self.compile(self.source(request, schemas))
        });
        Ok(Grammar { matcher: matcher? })
    }

    fn compile(&self, source: String) -> Result<Matcher, LocalError> {
        let parser = self.factory.create_parser(TopLevelGrammar::from_lark(source));
        let parser = parser.map_err(|error| LocalError::Format(error.into()))?;
        Ok(Matcher::new(Ok(parser)))
    }

    /// Writes the grammar for `request` in llguidance's dialect of Lark.
    fn source(&self, request: &Request, schemas: impl Iterator<Item = String>) -> String {
        let answer = match &request.answer_format {
            Some(AnswerFormat::JsonSchema(schema)) => json_rule(schema),
            Some(AnswerFormat::Pattern(pattern)) => {
                let pattern = llguidance::regex_to_lark(pattern, "");
                format!("TEXT\nTEXT: /{pattern}/ & ~/{CALL_OPEN}(?s:.*)/")
            }
            Some(AnswerFormat::File { path }) => file_rule(path.as_deref()),
            None if request.tools.is_empty() => "/(?s:.+)/".into(),
            None => format!("TEXT\nTEXT: /(?s:.+)/ & ~/(?s:.*){CALL_OPEN}(?s:.*)/"),
        };
        if request.text_only || request.tools.is_empty() {
            return format!("start: {answer}");
        }
        // Text before a call would be a way around a required format, so there may then be none.
        let lead = if request.answer_format.is_some() { "" } else { "(?s:.*)" };
        let next = literal(&format!("\n{CALL_OPEN}"));
        let more = MOST_CALLS - 1;
        let calls = request.tools.iter().zip(schemas).map(|(tool, rule)| self.call(tool, &rule));
        format!(
            "start: answer | opening call ({next} call){{0,{more}}}\n\
             opening[lazy]: /{lead}{CALL_OPEN}/\n\
             call: {}\n\
             answer: {answer}",
            calls.collect::<Vec<_>>().join(" | ")
        )
    }

    fn call(&self, tool: &ToolSpec, arguments: &str) -> String {
        let name = literal(&tool.name);
        let padding = self.padding;
        let head = literal(&format!("{padding}{{\"name\": {name}, \"arguments\": "));
        format!("{head} {arguments} {}", literal(&format!("}}{padding}{CALL_CLOSE}")))
    }
}

fn literal(text: &str) -> String {
    Value::from(text).to_string()
}

/// The rule for a path and a fenced block. The block ends at its first line that starts with a
/// fence, and holds at least one line.
fn file_rule(path: Option<&str>) -> String {
    // The words `File: ` keep the model from starting a sentence, which would become the path.
    let path = path.map_or(format!("\"File: \" {ANY_PATH}"), literal);
    format!(
        "FILE\nFILE: ({path}) {} /[a-z0-9+#]{{0,12}}\\n(`{{0,2}}([^`\\n][^\\n]*)?\\n)+/ {}",
        literal("\n```"),
        literal("```")
    )
}

/// The rule for JSON that fits `schema`. Spacing is fixed to what the template will write when the
/// call comes back as history. That keeps the KV cache valid, and leaves no room for endless white
/// space.
fn json_rule(schema: &Value) -> String {
    let mut schema = if schema.is_object() { schema.clone() } else { json!({}) };
    forbid_unlisted_keys(&mut schema);
    schema["x-guidance"] = json!({
        "item_separator": ", ",
        "key_separator": ": ",
        "whitespace_flexible": false,
        "coerce_one_of": true,
        "lenient": true,
    });
    format!("%json {schema}")
}

/// JSON Schema allows any further key by default, and small models invent them without end.
fn forbid_unlisted_keys(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    let may_need_more = ["allOf", "anyOf", "oneOf", "$ref", "patternProperties", "minProperties"];
    if may_need_more.iter().any(|&key| schema.contains_key(key)) {
        return;
    }
    if let Some(items) = schema.get_mut("items") {
        forbid_unlisted_keys(items);
    }
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    properties.values_mut().for_each(forbid_unlisted_keys);
    if required.iter().filter_map(Value::as_str).all(|key| properties.contains_key(key)) {
        schema.entry("additionalProperties").or_insert(false.into());
    }
}

/// One reply's place in its grammar.
pub(crate) struct Grammar {
    matcher: Matcher,
}

impl Grammar {
    /// The tokens that may come next. End tokens are among them when the reply may stop here.
    pub fn allowed(&mut self) -> Result<SimpleVob, LocalError> {
        self.matcher.compute_mask_or_eos().map_err(LocalError::inference)
    }

    /// The bytes that must come next, whatever the model would like.
    pub fn forced(&mut self) -> Vec<u8> {
        self.matcher.compute_ff_bytes()
    }

    pub fn advance(&mut self, token: u32) -> Result<(), LocalError> {
        self.matcher.consume_token(token).map_err(LocalError::inference)
    }

    /// Whether nothing more can follow.
    pub fn is_finished(&self) -> bool {
        self.matcher.is_stopped()
    }

    /// A few bytes that make the answer in `tokens` fit `format`, if such can be found.
    pub fn closing(
        &self,
        format: &AnswerFormat,
        tokens: &[u32],
        vocabulary: &Vocabulary,
    ) -> Option<Vec<u8>> {
        let trie = vocabulary.trie();
        match format {
            AnswerFormat::Pattern(pattern) => closing::of_pattern(pattern, &trie.decode(tokens)),
            AnswerFormat::JsonSchema(_) => closing::of_json(self.matcher.clone(), trie),
            // Half a file must never pass for a whole one.
            AnswerFormat::File { .. } => None,
        }
    }
}
