//! Takes the masks out of a call's arguments before it runs.

use std::path::Path;

use gremio_agent::ToolError;
use gremio_sys::text;
use serde_json::Value;

use crate::Keys;
use crate::secrets::Mask;

/// What stands for a provider's key, which has no label.
const KEY_MASK: &str = "[redacted]";

/// `file` is the one that the call writes, if it is a tool for that.
pub(super) fn arguments(
    mask: &Mask,
    keys: &Keys,
    arguments: &mut Value,
    file: Option<&Path>,
) -> Result<(), ToolError> {
    let Some(file) = file else {
        return each_text(arguments, &|text| mask.unmask_for_program(text));
    };
    let bytes = if file.is_file() { std::fs::read(file).unwrap_or_default() } else { Vec::new() };
    let content = text::decode(&bytes).unwrap_or_default();
    let mut shown = content.clone();
    mask.apply(&mut shown);
    keys.redact(&mut shown);
    let holds_key = shown.matches(KEY_MASK).count() > content.matches(KEY_MASK).count();
    each_text(arguments, &|text| {
        if holds_key && text.contains(KEY_MASK) {
            return Err(format!(
                "Nothing was written: {KEY_MASK} stands for a key in this file that you are not \
                 shown. Use `edit`, and leave the key out of both texts."
            )
            .into());
        }
        mask.unmask_for_file(text, &content)
    })
}

fn each_text(
    value: &mut Value,
    unmask: &dyn Fn(&str) -> Result<String, ToolError>,
) -> Result<(), ToolError> {
    match value {
        Value::String(text) => *text = unmask(text)?,
        Value::Array(items) => items.iter_mut().try_for_each(|item| each_text(item, unmask))?,
        Value::Object(fields) => {
            fields.values_mut().try_for_each(|field| each_text(field, unmask))?
        }
        _ => {}
    }
    Ok(())
}
