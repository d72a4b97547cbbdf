//! The forms in which chat templates write tool calls.
//!
//! Templates differ in two ways, which models mix freely: the tokens around a call, and the syntax
//! inside them. So any opener may be followed by any syntax.

use serde_json::{Map, Value};

use super::cursor::Cursor;

/// The tokens that start a call, by the family of models that writes them.
const OPENERS: &[&str] = &[
    // Hermes, Qwen, GLM and their kin.
    "<tool_call>",
    "<tool_calls>",
    "<tools>",
    "<function_call>",
    "<function_calls>",
    "<TOOLCALL>",
    "<seed:tool_call>",
    "<minimax:tool_call>",
    // Llama.
    "<|python_tag|>",
    "<|python_start|>",
    // Mistral, and LM Studio's own prompt.
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    // DeepSeek.
    "<｜tool▁calls▁begin｜>",
    "<｜tool▁call▁begin｜>",
    "<｜DSML｜function_calls>",
    "<｜DSML｜tool_calls>",
    // Kimi.
    "<|tool_calls_section_begin|>",
    "<|tool_call_begin|>",
    // Harmony.
    "<|start|>assistant",
    "<|channel|>commentary",
    "<|channel|>analysis",
    // Gemma.
    "<|tool_call>",
    "<start_function_call>",
    "```tool_code",
    "```tool_call",
    // Granite and Phi, LFM, and Command.
    "<|tool_call|>",
    "<|tool_call_start|>",
    "<|START_ACTION|>",
];
const CLOSERS: &[&str] = &[
    "</tool_call>",
    "</tool_calls>",
    "</tools>",
    "</function_call>",
    "</function_calls>",
    "</TOOLCALL>",
    "</seed:tool_call>",
    "</minimax:tool_call>",
    "<|python_end|>",
    "[END_TOOL_REQUEST]",
    "<｜tool▁calls▁end｜>",
    "<｜tool▁call▁end｜>",
    "</｜DSML｜function_calls>",
    "</｜DSML｜tool_calls>",
    "<|tool_calls_section_end|>",
    "<|tool_call_end|>",
    "<tool_call|>",
    "<end_function_call>",
    "<|/tool_call|>",
    "<|END_ACTION|>",
];
/// What a server leaves at the end when it does not know the model's stop tokens.
pub(super) const END_TOKENS: &[&str] = &[
    "<|call|>",
    "<|end|>",
    "<|return|>",
    "<|eom_id|>",
    "<|eot_id|>",
    "<|im_end|>",
    "<|END_RESPONSE|>",
    "<|END_TEXT|>",
    "<|tool_response>",
    "<｜end▁of▁sentence｜>",
];
/// What may stand between a tool's name and its arguments.
const SEPARATORS: [&str; 4] =
    ["[ARGS]", "<｜tool▁sep｜>", "<|tool_call_argument_begin|>", "<|message|>"];
/// A call's id, channel and type take at most this much room before a separator.
const MAX_HEADER_BYTES: usize = 120;
const NAME_KEYS: [&str; 4] = ["name", "tool_name", "tool", "function"];
const ARGUMENT_KEYS: [&str; 4] = ["arguments", "parameters", "args", "input"];

/// A call written as an element, with one child for each argument.
struct Element {
    open: &'static str,
    close: &'static str,
    open_argument: &'static str,
    close_argument: &'static str,
    /// Whether the template puts each value on lines of its own.
    pads_values: bool,
}

const ELEMENTS: [Element; 3] = [
    Element {
        open: "<function=",
        close: "</function>",
        open_argument: "<parameter=",
        close_argument: "</parameter>",
        pads_values: true,
    },
    Element {
        open: "<invoke name=",
        close: "</invoke>",
        open_argument: "<parameter name=",
        close_argument: "</parameter>",
        pads_values: false,
    },
    Element {
        open: "<｜DSML｜invoke name=",
        close: "</｜DSML｜invoke>",
        open_argument: "<｜DSML｜parameter name=",
        close_argument: "</｜DSML｜parameter>",
        pads_values: false,
    },
];

pub(super) struct Call {
    pub name: String,
    /// A JSON object, or for a malformed call the text as it was written.
    pub arguments: String,
}

impl Call {
    fn new(name: &str, arguments: Value) -> Self {
        let arguments = match arguments {
            Value::String(encoded) => encoded,
            Value::Null => "{}".into(),
            other => other.to_string(),
        };
        let namespaces = ["functions.", "default_api."];
        let bare = namespaces.iter().find_map(|namespace| name.strip_prefix(namespace));
        Self { name: bare.unwrap_or(name).into(), arguments }
    }
}

/// The tokens that say that a call follows.
pub(super) fn markers() -> impl Iterator<Item = &'static str> {
    OPENERS.iter().copied().chain(ELEMENTS.iter().map(|element| element.open))
}

/// Reads the calls that follow one another from the marker that starts `text`. Returns them with
/// the text that is left.
pub(super) fn marked(text: &str) -> (Vec<Call>, &str) {
    let mut cursor = Cursor::new(text);
    let mut calls = Vec::new();
    let mut left = text;
    let mut is_open = false;
    loop {
        while cursor.eat_any(OPENERS).is_some() {
            is_open = true;
        }
        if !is_open && !ELEMENTS.iter().any(|element| cursor.sees(element.open)) {
            return (calls, left);
        }
        let start = cursor;
        match body(&mut cursor, true).filter(|more| !more.is_empty()) {
            Some(more) => calls.extend(more),
            None => {
                cursor = start;
                let Some(call) = malformed(&mut cursor) else { return (calls, left) };
                calls.push(call);
            }
        }
        cursor.eat_any(&[",", ";"]);
        while cursor.eat_any(CLOSERS).or_else(|| cursor.eat_any(END_TOKENS)).is_some()
            || !cursor.sees("```tool_") && cursor.eat("```")
        {
            is_open = false;
        }
        left = cursor.rest;
    }
}

/// The calls that `text` consists of, when no marker says that they are calls.
pub(super) fn unmarked(text: &str) -> Option<Vec<Call>> {
    let mut cursor = Cursor::new(text);
    let mut calls = Vec::new();
    while !cursor.is_at_end() {
        calls.extend(body(&mut cursor, false)?);
        cursor.eat_any(&[",", ";"]);
        while cursor.eat_any(CLOSERS).or_else(|| cursor.eat_any(END_TOKENS)).is_some() {}
    }
    Some(calls).filter(|calls| !calls.is_empty())
}

/// The call that `text` starts as, when it is bare JSON that is garbled or cut short.
pub(super) fn malformed_json(text: &str) -> Option<Call> {
    let mut cursor = Cursor::new(text);
    cursor.eat("```json");
    let has_arguments = ["\"arguments\"", "\"parameters\""].iter().any(|key| text.contains(key));
    if !cursor.sees("{") || !has_arguments {
        return None;
    }
    malformed(&mut cursor)
}

/// Reads one call, or one list of calls, in any syntax.
fn body(cursor: &mut Cursor, is_marked: bool) -> Option<Vec<Call>> {
    if is_marked {
        cursor.eat("```json");
    }
    if let Some(element) = ELEMENTS.iter().find(|element| cursor.eat(element.open)) {
        return Some(vec![element.read(cursor)?]);
    }
    if cursor.eat("[") || cursor.eat("functools[") {
        let mut calls = Vec::new();
        cursor.separated("]", |cursor| {
            calls.push(if cursor.sees("{") { object(cursor, is_marked)? } else { named(cursor)? });
            Some(())
        })?;
        return Some(calls);
    }
    if cursor.sees("{") {
        return Some(vec![object(cursor, is_marked)?]);
    }
    let start = cursor.rest;
    let call = named(cursor)?;
    // By itself, `read()` is how a function is mentioned.
    let written = &start[..start.len() - cursor.rest.len()];
    let is_mention = call.arguments == "{}" && written.ends_with(')');
    if is_mention && !is_marked {
        return None;
    }
    Some(vec![call])
}

/// Reads `{"name": …, "arguments": …}`, or OpenAI's wrapping of that.
fn object(cursor: &mut Cursor, is_marked: bool) -> Option<Call> {
    let Value::Object(mut fields) = cursor.value()? else { return None };
    if let Some(Value::Object(inner)) = fields.get("function") {
        fields = inner.clone();
    }
    let name = NAME_KEYS.iter().find_map(|key| fields.shift_remove(*key))?;
    let name = name.as_str()?;
    // An object with a description is a tool's definition.
    if fields.contains_key("description") {
        return None;
    }
    let Some(arguments) = ARGUMENT_KEYS.iter().find_map(|key| fields.shift_remove(*key)) else {
        return is_marked.then(|| Call::new(name, Value::Object(fields)));
    };
    let is_plain = fields.keys().all(|key| ["type", "id", "tool_call_id"].contains(&key.as_str()));
    (is_marked || is_plain).then(|| Call::new(name, arguments))
}

/// Reads a tool's name, past the words that templates put before it.
fn leading_name<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    cursor.eat_any(&["call:", "to=", "function<｜tool▁sep｜>"]);
    cursor.name()
}

/// Reads a name and then its arguments: as in Python, as GLM's pairs, or as an object.
fn named(cursor: &mut Cursor) -> Option<Call> {
    let is_printed = cursor.eat("print(");
    let name = leading_name(cursor)?;
    let arguments = if cursor.eat("(") {
        Value::Object(cursor.pairs("=", ")", 0)?)
    } else if cursor.sees("<arg_key>") || cursor.sees("</tool_call>") {
        Value::Object(tagged_pairs(cursor)?)
    } else {
        skip_header(cursor);
        cursor.eat("```json");
        cursor.value().filter(Value::is_object)?
    };
    if is_printed {
        cursor.expect(")")?;
    }
    Some(Call::new(name, arguments))
}

/// Moves past a separator that comes soon after a name, and says whether there was one.
fn skip_header(cursor: &mut Cursor) -> bool {
    let head = &cursor.rest[..cursor.rest.floor_char_boundary(MAX_HEADER_BYTES)];
    let header = head.split(['{', '\n']).next().unwrap_or_default();
    let separator = SEPARATORS.iter().find(|separator| header.contains(**separator));
    separator.and_then(|separator| cursor.until(separator)).is_some()
}

/// Reads GLM's `<arg_key>` and `<arg_value>` pairs.
fn tagged_pairs(cursor: &mut Cursor) -> Option<Map<String, Value>> {
    let mut pairs = Map::new();
    while cursor.eat("<arg_key>") {
        let key = cursor.until("</arg_key>")?.trim();
        cursor.expect("<arg_value>")?;
        pairs.insert(key.into(), cursor.until("</arg_value>")?.into());
    }
    // Only the closer shows that no argument is missing.
    cursor.sees("</tool_call>").then_some(pairs)
}

impl Element {
    /// Reads the call after its opening token. Values stay strings, which the tool's schema
    /// converts later.
    fn read(&self, cursor: &mut Cursor) -> Option<Call> {
        let name = attribute(cursor)?;
        // Llama 3.1 puts JSON inside the element.
        if cursor.sees("{") {
            let arguments = cursor.value()?;
            cursor.eat(self.close);
            return Some(Call::new(name, arguments));
        }
        let mut arguments = Map::new();
        while cursor.eat(self.open_argument) {
            let key = attribute(cursor)?;
            let mut value = self.value(cursor)?;
            if self.pads_values {
                value = value.strip_prefix('\n').unwrap_or(value);
                value = value.strip_suffix('\n').unwrap_or(value);
            }
            arguments.insert(key.into(), value.into());
        }
        cursor.expect(self.close)?;
        Some(Call::new(name, Value::Object(arguments)))
    }

    /// Reads one argument's value. Nothing is escaped, so a closing tag counts only where another
    /// tag of the call follows it.
    fn value<'a>(&self, cursor: &mut Cursor<'a>) -> Option<&'a str> {
        let start = cursor.rest;
        loop {
            cursor.until(self.close_argument)?;
            if cursor.sees(self.open_argument) || cursor.sees(self.close) {
                let length = start.len() - cursor.rest.len() - self.close_argument.len();
                // A closing tag is missing, and the next argument would end up inside this one.
                let runs_on = start[..length].matches(self.open_argument).count()
                    > start[..length].matches(self.close_argument).count();
                return (!runs_on).then(|| &start[..length]);
            }
        }
    }
}

/// Reads the name in a tag, with or without quotes, and moves past the tag's end.
fn attribute<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    cursor.eat_any(&["\"", "'"]);
    let name = cursor.name()?;
    cursor.until(">")?;
    Some(name)
}

/// Reads a call that is garbled or cut short. Its arguments are not valid, so it is never run, and
/// the model is told what was wrong.
fn malformed(cursor: &mut Cursor) -> Option<Call> {
    let text = cursor.rest;
    let name = malformed_name(*cursor)?;
    let ends = CLOSERS.iter().filter_map(|closer| text.find(closer));
    let (written, rest) = text.split_at(ends.min().unwrap_or(text.len()));
    cursor.rest = rest;
    Some(Call::new(&name, written.trim().into()))
}

fn malformed_name(mut cursor: Cursor) -> Option<String> {
    if ELEMENTS.iter().any(|element| cursor.eat(element.open)) {
        return attribute(&mut cursor).map(String::from);
    }
    // A whole value is not a garbled call. It may be a tool's definition.
    if cursor.clone().value().is_some() {
        return None;
    }
    cursor.eat("[");
    if cursor.sees("{") {
        cursor.until("\"name\"")?;
        cursor.expect(":")?;
        return cursor.string();
    }
    let name = leading_name(&mut cursor)?;
    let has_arguments = cursor.rest.starts_with(['(', '{'])
        || cursor.sees("<arg_key>")
        || cursor.sees("```json")
        || skip_header(&mut cursor);
    has_arguments.then(|| name.into())
}
