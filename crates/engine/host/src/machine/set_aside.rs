//! Asks a person about the protected files that appeared or changed while a command ran.

use gremio_agent::{Change, ToolContext, ToolError};
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::text_file;
use gremio_sandbox::{Proposal, SetAside, Version};

use crate::git_changes;
use crate::runner::Runner;

/// Returns what to tell the model. People are told the same.
pub(super) async fn review(runner: &Runner, context: &ToolContext) -> Vec<String> {
    let mut notes = Vec::new();
    for file in runner.sandbox.take_set_aside() {
        if !file.is_old
            && file.path.ends_with("config")
            && file.path.with_file_name("HEAD").is_file()
        {
            notes.extend(review_git_settings(runner, &file, context).await);
            continue;
        }
        let answer = if file.is_old { Err(None) } else { ask(&file, context).await };
        if answer.is_ok() && runner.sandbox.put_back(&file).is_ok() {
            continue;
        }
        notes.extend(answer.err().flatten().map(|refusal| refusal.to_string()));
        let note = crate::runner::explain_set_aside(&file, context.places());
        context.notice(&note).await;
        if !file.is_old {
            notes.push(note);
        }
    }
    notes
}

/// Where a command cannot be given a copy of git's settings, what it wrote is taken as one.
async fn review_git_settings(
    runner: &Runner,
    file: &SetAside,
    context: &ToolContext,
) -> Vec<String> {
    let proposal = Proposal {
        path: file.path.clone(),
        is_config: true,
        before: Version::read(&file.path),
        after: Version::read(&file.moved_to),
    };
    let mut notes = git_changes::review_settings(runner, context, &proposal, &[]).await;
    if notes.is_empty() {
        let _ = std::fs::remove_file(&file.moved_to);
    } else {
        notes.push(crate::runner::explain_set_aside(file, context.places()));
    }
    for note in &notes {
        context.notice(note).await;
    }
    notes
}

/// Fails with the refusal, if a person was asked.
async fn ask(file: &SetAside, context: &ToolContext) -> Result<(), Option<ToolError>> {
    let action = Action::path("edit", &file.path);
    // Some paths are protected for reasons that the rules know nothing of, and stay so.
    if context.policy().judge(&action).verdict != Verdict::Ask {
        return Err(None);
    }
    if context.link().allows(&action) {
        return Ok(());
    }
    let shown = context.places().show(&file.path);
    let deed = format!("keep this version of `{shown}`");
    let reason = "It was written while a command or a job ran, so it may be yours or theirs. If \
        not, it stays under another name.";
    context.ask("write", &shown, &deed, reason, change(file)).await.map_err(Some)
}

fn change(file: &SetAside) -> Change {
    let old = text_file::read(&file.path).ok();
    let new = text_file::read(&file.moved_to).ok();
    let patch = new.map(|new| gremio_sys::diff::unified(old.as_deref().unwrap_or_default(), &new));
    Change { path: file.path.clone(), is_new: old.is_none(), patch }
}
