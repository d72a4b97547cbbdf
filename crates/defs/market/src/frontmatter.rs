//! Changes the keys of a definition, and leaves the rest of its file as it was.

use std::path::Path;

use gremio_catalog::fields::{Fields, same_key};
use gremio_catalog::frontmatter;
use gremio_sys::encoding::Charset;
use gremio_sys::text;
use serde_json::Value;

use crate::files::File;

/// The keys and the body. A file that does not parse has neither.
pub(crate) fn read(file: &File) -> (Fields, String) {
    let text = file.text().unwrap_or_default();
    let document = frontmatter::parse(Path::new(""), &text).ok();
    document.map(|it| (it.fields.unwrap_or_default(), it.body.into())).unwrap_or_default()
}

pub(crate) fn write(fields: &Fields, body: &str) -> File {
    let lines: String = fields.0.iter().map(|(key, value)| line(key, value)).collect();
    File::plain(format!("---\n{lines}---\n\n{body}\n"))
}

/// JSON is YAML too, and serves for whatever is not plainly a word.
fn line(key: &str, value: &Value) -> String {
    let write = |value: &Value| {
        let is_word = |it: &&str| {
            let is_reserved = ["true", "false", "null", "yes", "no", "on", "off"].contains(it);
            it.starts_with(|c: char| c.is_ascii_lowercase())
                && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
                && !is_reserved
        };
        value.as_str().filter(is_word).map_or_else(|| value.to_string(), String::from)
    };
    format!("{}: {}\n", write(&key.into()), write(value))
}

pub(crate) fn set(file: &File, key: &str, value: Value) -> File {
    let (mut fields, body) = read(file);
    if fields.0.get(key) == Some(&value) {
        return file.clone();
    }
    let spliced = splice(file, key, &value);
    fields.0.retain(|known, _| known == key || !same_key(known, key));
    fields.0.insert(key.into(), value);
    let is_right = |it: &File| read(it) == (fields.clone(), body.clone());
    spliced.filter(is_right).unwrap_or_else(|| write(&fields, &body))
}

fn splice(file: &File, key: &str, value: &Value) -> Option<File> {
    let charset = Charset::of(&file.bytes);
    let text = charset.decode(&file.bytes);
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let is_rule = |line: &&str| line.trim_end() == "---";
    let open = lines.iter().position(is_rule)? + 1;
    let close = open + lines[open..].iter().position(is_rule)?;
    let has_key = |at: &usize| lines[*at].split_once(':').is_some_and(|it| same_key(it.0, key));
    let range = match (open..close).find(has_key) {
        Some(at) => {
            let goes_on = |it: &usize| lines[*it].starts_with([' ', '\t', '-']);
            at..at + 1 + (at + 1..close).take_while(goes_on).count()
        }
        None if key == "name" => open..open,
        None => close..close,
    };
    let ending = if lines[open - 1].ends_with("\r\n") { "\r\n" } else { "\n" };
    let new = line(key, value).replace('\n', ending);
    lines.splice(range, [new.as_str()]);
    Some(File { bytes: charset.encode(&lines.concat()).ok()?.into(), ..*file })
}

/// A file that strict readers take as gremio does: valid YAML from the first line, keys in their
/// usual case, and a name and a description.
pub(crate) fn portable(file: &File, name: &str, description: &str) -> File {
    let (fields, body) = read(file);
    let decoded = text::decode(&file.bytes).unwrap_or_default();
    let yaml = decoded.strip_prefix("---\n").and_then(|it| it.split_once("\n---"));
    let is_strict = yaml.is_some_and(|(yaml, _)| frontmatter::strict(yaml).as_ref() == Ok(&fields));
    let mut file = if is_strict { File::plain(decoded) } else { write(&fields, &body) };
    if !fields.0.get("description").is_some_and(Value::is_string) {
        file = set(&file, "description", description.into());
    }
    set(&file, "name", name.into())
}
