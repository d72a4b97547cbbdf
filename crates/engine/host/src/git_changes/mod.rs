//! Applies what commands did to their copies of git's settings and hooks. What is harmless is
//! applied at once, and what could run code is shown to a person first.

mod harmless;
mod settings;

use std::fs;
use std::path::{Path, PathBuf};

use gremio_agent::{Change, ToolContext, ToolError};
use gremio_catalog::permission::{Action, Verdict};
use gremio_sandbox::{Proposal, Version};
use gremio_sys::{diff, text};
pub(crate) use settings::review as review_settings;

use crate::runner::Runner;

/// `approved` are the paths that the person has let the command change already. Returns what to
/// tell the model. People are told the same.
pub(crate) async fn review(
    runner: &Runner,
    context: &ToolContext,
    approved: &[PathBuf],
) -> Vec<String> {
    let (configs, hooks): (Vec<Proposal>, Vec<Proposal>) =
        runner.sandbox.take_proposals().into_iter().partition(|proposal| proposal.is_config);
    let mut notes = Vec::new();
    for config in &configs {
        notes.extend(review_settings(runner, context, config, approved).await);
    }
    if !hooks.is_empty()
        && let Err(cause) = review_hooks(context, &hooks, approved).await
    {
        notes.push(format!("{} did not change. {cause}", names(&hooks, context)));
    }
    for note in &notes {
        context.notice(note).await;
    }
    notes
}

/// An installer of hooks writes many, so they are one question.
async fn review_hooks(
    context: &ToolContext,
    hooks: &[Proposal],
    approved: &[PathBuf],
) -> Result<(), ToolError> {
    let listing = |version: fn(&Proposal) -> &Option<Version>| -> String {
        hooks.iter().map(|hook| describe(&hook.path, version(hook), context)).collect()
    };
    let patch = diff::unified(&listing(|hook| &hook.before), &listing(|hook| &hook.after));
    let change = Change { path: hooks[0].path.clone(), is_new: false, patch: Some(patch) };
    let paths: Vec<&Path> = hooks.iter().map(|hook| &*hook.path).collect();
    let question = Question {
        deed: format!("change {}", names(hooks, context)),
        reason: "Your own git runs its hooks, outside the sandbox.",
        change,
    };
    question.ask(&paths, approved, context).await?;
    if let Some(hook) = hooks.iter().find(|hook| is_stale(hook)) {
        return Err(format!("{} was edited meanwhile.", context.places().show(&hook.path)).into());
    }
    for hook in hooks {
        if hook.before.is_some() {
            fs::remove_file(&hook.path)?;
        }
    }
    for hook in hooks {
        hook.after.as_ref().map_or(Ok(()), |version| version.create(&hook.path))?;
    }
    Ok(())
}

fn is_stale(hook: &Proposal) -> bool {
    !hook.path.is_dir() && Version::read(&hook.path) != hook.before
}

/// One hook as lines of the text that a person compares.
fn describe(path: &Path, version: &Option<Version>, context: &ToolContext) -> String {
    let name = context.places().show(path);
    match version {
        None => String::new(),
        Some(Version::File { bytes, is_executable }) => {
            let kind = if *is_executable { " (executable)" } else { "" };
            let content = text::decode(bytes).unwrap_or("(binary)".into());
            format!("# {name}{kind}\n{}\n", content.trim_end())
        }
        Some(Version::Link(target)) => format!("# {name} is a link to {}\n", target.display()),
        Some(Version::Other) => format!("# {name} is too large to show\n"),
    }
}

fn names(hooks: &[Proposal], context: &ToolContext) -> String {
    let first = context.places().show(&hooks[0].path);
    match hooks.len() {
        1 => format!("the git hook {first}"),
        count => format!("the git hook {first} and {} more", count - 1),
    }
}

struct Question {
    deed: String,
    reason: &'static str,
    change: Change,
}

impl Question {
    /// No answer covers the next such change, which could be any program.
    async fn ask(
        self,
        paths: &[&Path],
        approved: &[PathBuf],
        context: &ToolContext,
    ) -> Result<(), ToolError> {
        let mut actions: Vec<Action> =
            paths.iter().map(|path| Action::path("edit", path)).collect();
        actions.retain(|action| context.policy().judge(action).verdict == Verdict::Deny);
        context.authorize("git", &self.deed, &actions).await?;
        if paths.iter().all(|path| approved.iter().any(|known| known == path)) {
            return Ok(());
        }
        let summary = context.places().show(&self.change.path);
        context.ask("git", &summary, &self.deed, self.reason, self.change).await
    }
}
