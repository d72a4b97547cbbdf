//! Runs one hook, with its payload on standard input.

use std::io;
use std::time::Duration;

use gremio_agent::HostError;
use gremio_agent::{HookOutput, ToolContext};
use gremio_catalog::Hook;
use gremio_sandbox::{Backend, Piped};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

use crate::confinement::Denied;
use crate::runner::Runner;

const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// Hooks are trusted programs that notify, log and format, so they are not confined, except that
/// none may change the project of an agent that cannot, or pass a hard limit.
pub(super) async fn run(
    runner: &Runner,
    context: &ToolContext,
    hook: &Hook,
    payload: &str,
) -> Result<HookOutput, HostError> {
    let places = context.places();
    let edits = !context.policy().hides("edit");
    let has_hard_limits = places.hard_limits.is_some() && runner.sandbox.backend() != Backend::None;
    let mut policy = (!edits || has_hard_limits)
        .then(|| runner.confinement.policy(places, Denied::default(), edits, true));
    if let Some(policy) = &mut policy {
        policy.writable.push(places.home.clone());
    }
    let mut variables = runner.variables().clone();
    variables.insert("CLAUDE_PROJECT_DIR".into(), places.root.display().to_string());
    variables.extend(
        hook.plugin_root
            .iter()
            .map(|root| ("CLAUDE_PLUGIN_ROOT".into(), root.display().to_string())),
    );
    let arguments = vec!["bash".into(), "-c".into(), hook.command.clone()];
    let Piped { mut process, mut input, output, errors } = runner.sandbox.spawn_piped(
        "/usr/bin/env".into(),
        arguments,
        places.cwd.clone(),
        variables,
        policy.as_ref(),
    )?;
    let payload = payload.to_string();
    let seconds = hook.timeout_seconds;
    let work = async move {
        let feed = async move {
            // A hook need not read its payload.
            let _ = input.write_all(payload.as_bytes()).await;
            io::Result::Ok(())
        };
        let all =
            async { tokio::try_join!(feed, collect(output), collect(errors), process.wait()) };
        let ended = tokio::time::timeout(Duration::from_secs_f64(seconds), all).await;
        let ((), stdout, stderr, status) =
            ended.map_err(|_| format!("it timed out after {seconds} s"))??;
        tracing::debug!(code = status.code(), "a hook ended");
        Ok(HookOutput { code: status.code(), stdout, stderr })
    };
    if hook.detached {
        tokio::spawn(work);
        return Ok(HookOutput { code: Some(0), ..HookOutput::default() });
    }
    work.await
}

async fn collect(mut output: pipe::Receiver) -> io::Result<String> {
    let mut bytes = Vec::new();
    (&mut output).take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await?;
    tokio::io::copy(&mut output, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
