//! An app's prompts, used as commands.

use std::collections::BTreeMap;

use super::AppError;
use gremio_mcp::{Block, Prompt};

use super::server::Server;

pub(super) async fn expand(
    server: &Server,
    name: &str,
    typed: &str,
) -> Result<Vec<Block>, AppError> {
    let app = &server.app.name;
    let (link, _) = server.connect().await?;
    let prompts = server.answer(&link, link.client.prompts()).await?;
    let loose = |name: &str| name.to_lowercase().replace([' ', '_'], "-");
    let exact = prompts.iter().find(|prompt| prompt.name == name);
    let Some(prompt) =
        exact.or_else(|| prompts.iter().find(|prompt| loose(&prompt.name) == loose(name)))
    else {
        let names = Vec::from_iter(prompts.iter().map(|prompt| prompt.name.as_str())).join(", ");
        let known = if names.is_empty() { "none".into() } else { names };
        return Err(AppError::NoPrompt { app: app.clone(), name: name.into(), known });
    };
    let values = values(prompt, typed);
    if let Some(missing) = prompt
        .arguments
        .iter()
        .find(|argument| argument.required && !values.contains_key(&argument.name))
    {
        return Err(AppError::MissingArgument {
            name: missing.name.clone(),
            usage: usage(app, prompt),
        });
    }
    let mut blocks = server.answer(&link, link.client.prompt(&prompt.name, &values)).await?;
    if prompt.arguments.is_empty() && !typed.is_empty() {
        blocks.push(Block::Text { text: typed.into() });
    }
    Ok(blocks)
}

/// How to call a prompt, such as `/app:name city [state]`.
pub fn usage(app: &str, prompt: &Prompt) -> String {
    let arguments = prompt.arguments.iter().map(|argument| {
        if argument.required {
            format!(" {}", argument.name)
        } else {
            format!(" [{}]", argument.name)
        }
    });
    format!("/{app}:{}{}", prompt.name.replace(' ', "-"), String::from_iter(arguments))
}

/// Words are `name=value`, or fill the other arguments in order; the last takes all that is left.
fn values(prompt: &Prompt, typed: &str) -> BTreeMap<String, String> {
    // In a shell, `#` would start a comment.
    let words = shlex::split(typed).filter(|_| typed.contains(['"', '\'']) && !typed.contains('#'));
    let words = words.unwrap_or_else(|| typed.split_whitespace().map(String::from).collect());
    let mut values = BTreeMap::new();
    let mut loose = Vec::new();
    for word in &words {
        match word
            .split_once('=')
            .filter(|(name, _)| prompt.arguments.iter().any(|argument| argument.name == *name))
        {
            Some((name, value)) => _ = values.insert(name.to_string(), value.to_string()),
            None => loose.push(word.as_str()),
        }
    }
    let open: Vec<_> =
        prompt.arguments.iter().filter(|argument| !values.contains_key(&argument.name)).collect();
    for (index, argument) in open.iter().enumerate().take(loose.len()) {
        let value = if index + 1 < open.len() {
            loose[index].into()
        } else if prompt.arguments.len() == 1 && loose.len() > 1 {
            // A lone argument is free text, to be kept as it was typed.
            typed.into()
        } else {
            loose[index..].join(" ")
        };
        values.insert(argument.name.clone(), value);
    }
    values
}
