//! Runs a script or a compiled program as a tool: JSON arguments in, text out.

use std::path::{Path, PathBuf};

use gremio_agent::ToolError;
use gremio_catalog::Variables;
use gremio_runtimes::Language;
use gremio_sandbox::{Piped, drain};
use gremio_toolhost::find_program;
use serde_json::Value;
use tokio::io::AsyncWriteExt;

use super::caller::Caller;
use super::describe::head;
use super::tool::{Call, CallError, Reply, add_note};
use crate::capture::Capture;
use crate::environments::Consent;
use crate::runner::ending;

/// The program for each extension, for a script without a `#!` line.
const INTERPRETERS: [(&str, &str); 6] = [
    ("sh", "sh"),
    ("bash", "bash"),
    ("rb", "ruby"),
    ("pl", "perl"),
    ("php", "php"),
    ("lua", "lua"),
];
/// The environment as a whole has a limit, so a longer argument is on standard input alone.
const MAX_VARIABLE_BYTES: usize = 32_000;
/// This is more than any image that a model may be shown.
const MAX_IMAGE_BYTES: usize = 4 << 20;

/// The words and the whole environment of a call's process.
async fn script_command(call: &Call<'_>) -> Result<(Vec<String>, Variables), ToolError> {
    let path = &call.tool.file.origin.path;
    let context = call.caller.context();
    let runner = &call.tool.shared.runner;
    let caller = call.caller;
    let mut variables = call.access.variables.clone();
    let words = if Language::of(path) == Some(Language::Python) {
        let consent = |consent: Consent| async move {
            caller.authorize(&call.tool.definition.name, &consent.summary, &consent.actions).await
        };
        let prepared = runner.prepare_script(&caller.catalog(), path, consent).await?;
        variables.extend(prepared.variables);
        [vec![prepared.program.display().to_string()], prepared.arguments].concat()
    } else {
        [interpreter(path, call)?, vec![path.display().to_string()]].concat()
    };
    variables.retain(|name, _| !name.starts_with("ARG_"));
    variables.extend(argument_variables(call));
    variables.extend([
        ("GREMIO_WORKTREE".into(), context.worktree),
        ("GREMIO_AGENT".into(), context.agent),
        ("GREMIO_THREAD".into(), context.thread),
        ("NO_COLOR".into(), "1".into()),
        // Bytecode would litter the project, and hide an edit made within the same second.
        ("PYTHONDONTWRITEBYTECODE".into(), "1".into()),
    ]);
    Ok((words, variables))
}

/// Reads `#!` itself, since a file that an agent has just written is not executable.
fn interpreter(path: &Path, call: &Call) -> Result<Vec<String>, ToolError> {
    let source = head(path).map_err(|error| format!("it cannot be read: {error}"))?;
    if let Some(line) = source.lines().next().and_then(|line| line.strip_prefix("#!")) {
        let parts = line.trim().splitn(2, [' ', '\t']);
        return Ok(parts.map(|part| part.trim().into()).collect());
    }
    match INTERPRETERS
        .iter()
        .find(|(end, _)| path.extension().is_some_and(|extension| extension == *end))
    {
        Some((_, name)) => find_program(name, call.caller.places())
            .map(|program| vec![program.display().to_string()])
            .ok_or_else(|| format!("it needs `{name}`, which is not on PATH; install it").into()),
        None if gremio_sys::programs::is_program(path) => Ok(Vec::new()),
        None => Err("nothing says how to run it; add a `#!` line, or make it executable".into()),
    }
}

/// `ARG_name` for each declared argument, so that a shell script needs no JSON parser.
fn argument_variables(call: &Call) -> Variables {
    let declared = &call.tool.definition.parameters["properties"];
    let variable = |(name, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        let fits = text.len() <= MAX_VARIABLE_BYTES && !text.contains('\0');
        (fits && declared.get(name).is_some()).then(|| (format!("ARG_{name}"), text))
    };
    call.arguments.as_object().into_iter().flatten().filter_map(variable).collect()
}

pub(super) async fn run(call: &Call<'_>) -> Result<Reply, CallError> {
    let runner = &call.tool.shared.runner;
    let caller = call.caller;
    let file = caller.places().show(&call.tool.file.origin.path);
    let unstarted = |why: ToolError| CallError::Failed(format!("{file} could not start: {why}"));
    let (mut words, variables) = script_command(call).await.map_err(unstarted)?;
    gremio_sys::files::create_private_folder(runner.scratch())
        .map_err(|error| unstarted(error.into()))?;
    let program = PathBuf::from(words.remove(0));
    let directory = caller.places().cwd.clone();
    let Piped { mut process, mut input, output, errors } = runner
        .sandbox
        .spawn_piped(program, words, directory, variables, call.access.policy.as_ref())
        .map_err(|error| unstarted(error.into()))?;

    let mut stdout = caller.capture();
    let mut printed = caller.capture();
    let mut bytes = Vec::new();
    // Long output is saved as it comes. A person who runs the tool gets it as it is.
    let masked = |chunk: &[u8]| match caller {
        Caller::Agent(_) => call.tool.shared.runner.mask.apply_to_bytes(chunk),
        Caller::Person(_) => chunk.to_vec(),
    };
    let work = async {
        // A script need not read its input.
        let feed = async move { input.write_all(format!("{}\n", call.arguments).as_bytes()).await };
        let keep = |chunk: &[u8]| {
            stdout.push(&masked(chunk));
            bytes.extend(chunk.iter().take(MAX_IMAGE_BYTES - bytes.len()));
        };
        tokio::join!(
            process.wait(),
            feed,
            drain(output, keep),
            drain(errors, |chunk| printed.push(&masked(chunk)))
        )
        .0
    };
    let failure = match tokio::time::timeout(caller.timeout(), work).await {
        Ok(status) => ending(&status),
        Err(_) => {
            process.kill();
            let _ = process.wait().await;
            format!("[{}]", call.timed_out())
        }
    };
    if !failure.is_empty() {
        let parts = [stdout.take(), printed.take(), failure];
        let parts: Vec<&str> =
            parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect();
        return Err(CallError::Failed(caller.capture().of(&parts.join("\n"))));
    }
    Ok(Reply { printed: printed.take(), ..reply(stdout, &bytes) })
}

fn reply(mut stdout: Capture, bytes: &[u8]) -> Reply {
    let mut reply = Reply::default();
    match crate::files::image_of(bytes) {
        Ok(None) => reply.text = stdout.take().trim_end_matches('\n').into(),
        Ok(Some(_)) => reply.attach(bytes),
        Err(why) => add_note(&mut reply.text, &why.to_string()),
    }
    reply
}
