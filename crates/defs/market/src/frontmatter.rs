//! Changes the keys of a definition, and leaves the rest of its file as it was.

use std::path::Path;

use gremio_catalog::fields::{Fields, same_key};
use gremio_catalog::frontmatter;
use gremio_sys::encoding::Charset;
use gremio_sys::{text, yaml};
use serde_json::Value;

use crate::files::File;

/// The keys and the body of a definition. A file that does not parse has neither.
pub(crate) fn read(file: &File) -> (Fields, String) {
    let text = file.text().unwrap_or_default();
    match frontmatter::parse(Path::new(""), &text) {
        Ok(document) => (document.fields.unwrap_or_default(), document.body.into()),
        Err(_) => Default::default(),
    }
}

pub(crate) fn fields(file: &File) -> Fields {
    let (fields, _) = read(file);
    fields
}

pub(crate) fn body(file: &File) -> String {
    let (_, body) = read(file);
    body
}

pub(crate) fn write(fields: &Fields, body: &str) -> File {
    let lines: String =
        fields.0.iter().map(|(key, value)| yaml::stable_entry(key, value)).collect();
    File::plain(format!("---\n{lines}---\n\n{body}\n"))
}

/// The file with one key set. Its front matter is written anew only if one line cannot be changed.
pub(crate) fn set(file: &File, key: &str, value: Value) -> File {
    let (mut fields, body) = read(file);
    if fields.0.get(key) == Some(&value) {
        return file.clone();
    }
    let spliced = splice(file, key, &value);
    fields.0.retain(|known, _| known == key || !same_key(known, key));
    fields.0.insert(key.into(), value);
    let is_right = |changed: &File| read(changed) == (fields.clone(), body.clone());
    spliced.filter(is_right).unwrap_or_else(|| write(&fields, &body))
}

fn splice(file: &File, key: &str, value: &Value) -> Option<File> {
    let charset = Charset::of(&file.bytes);
    let text = charset.decode(&file.bytes);
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let is_fence = |line: &&str| line.trim_end() == "---";
    let open = lines.iter().position(is_fence)? + 1;
    let close = open + lines[open..].iter().position(is_fence)?;
    let has_key = |line: &str| line.split_once(':').is_some_and(|(name, _)| same_key(name, key));
    let range = match (open..close).find(|index| has_key(lines[*index])) {
        Some(start) => {
            let later_lines = lines[start + 1..close].iter();
            let continued =
                later_lines.take_while(|line| line.starts_with([' ', '\t', '-'])).count();
            start..start + 1 + continued
        }
        None if key == "name" => open..open,
        None => close..close,
    };
    let ending = if lines[open - 1].ends_with("\r\n") { "\r\n" } else { "\n" };
    let new = yaml::stable_entry(key, value).replace('\n', ending);
    lines.splice(range, [new.as_str()]);
    Some(File { bytes: charset.encode(&lines.concat()).ok()?.into(), ..*file })
}

/// A file that strict readers take as gremio does: valid YAML from the first line, keys in their
/// usual case, and a name and a description.
pub(crate) fn portable(file: &File, name: &str, description: &str) -> File {
    let (fields, body) = read(file);
    let decoded = text::decode(&file.bytes).unwrap_or_default();
    let yaml = decoded.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
    let is_strict = yaml.is_some_and(|(yaml, _)| frontmatter::strict(yaml).as_ref() == Ok(&fields));
    let mut file = if is_strict { File::plain(decoded) } else { write(&fields, &body) };
    if !fields.0.get("description").is_some_and(Value::is_string) {
        file = set(&file, "description", description.into());
    }
    set(&file, "name", name.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Files;

    /// Marketplaces store the hash of what was published, and these bytes are part of it.
    #[test]
    fn a_written_definition_keeps_its_hash() {
        let keys = serde_json::json!({
            "name": "my-skill_2",
            "description": "Plain words, and año.",
            "mode": "no",
            "axis": "y",
            "Tools": {"read": true},
            "skills": ["a", "b"],
            "steps": 3,
        });
        let file = write(&Fields::of(&keys), "Body");
        let expected = r#"---
name: my-skill_2
description: "Plain words, and año."
mode: "no"
axis: y
"Tools": {"read":true}
skills: ["a","b"]
steps: 3
---

Body
"#;
        assert_eq!(file.text().unwrap(), expected);
        assert_eq!(
            Files::one("SKILL.md", file).hash(),
            "sha256:c529cc53968478de1a16a126d276aaa43daf408a6a41ee5a275360149af4bfc4"
        );
    }
}
