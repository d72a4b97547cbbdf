//! The one way in which `write` and `edit` change a file: under a lock, from its present text, as
//! it was approved, and in its own encoding. The result says what the change broke.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use gremio_agent::{Change, Familiarity, Plan, Seen, ToolContext, ToolError, ToolOutput};
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::{Places, resolve};
use gremio_sys::encoding::Charset;
use gremio_sys::lock;
use gremio_sys::{diff, text};

use super::former_charset;
use crate::checks::{self, Edited, Formatting};
use crate::files;
use crate::machine::blocking;
use crate::runner::Runner;
use crate::undo::Recorder;

const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_COMPARED_BYTES: usize = 4 << 20;
/// How often a change starts again because the file changed under it.
const MAX_ATTEMPTS: usize = 20;

/// What a tool does to a file's text.
pub(super) trait Rewrite: Send + Sync + 'static {
    /// Refuses a change that would lose text which the model does not know of.
    fn check(&self, _file: &TextFile, _context: &ToolContext) -> Result<(), ToolError> {
        Ok(())
    }

    /// Whether the model must read the file again, even if it knew it before.
    fn needs_rereading(&self, _file: &TextFile) -> bool {
        false
    }

    /// Fails with a message for the model.
    fn apply(&self, file: &TextFile) -> Result<Rewritten, ToolError>;
}

pub(super) struct Rewritten {
    pub text: String,
    /// Tells the model what was done.
    pub report: String,
    /// Whether the model typed all of `text`.
    pub is_typed_whole: bool,
}

/// A file as it is just before a change.
pub(super) struct TextFile {
    pub real: PathBuf,
    pub shown: String,
    /// It is `None` for a file that does not exist.
    pub bytes: Option<Vec<u8>>,
    /// It has the file's own line ends, and no byte order mark.
    pub text: String,
    pub charset: Charset,
}

/// A change that is worked out and not yet written.
struct Draft {
    bytes: Vec<u8>,
    change: Change,
    rewritten: Rewritten,
}

/// One call of `write` or `edit`.
struct Call<R> {
    tool: &'static str,
    real: PathBuf,
    shown: String,
    is_in_private_tmp: bool,
    places: Places,
    rewrite: R,
    /// The change that a person was last shown, if one was asked.
    approved: Mutex<Option<Change>>,
}

pub(super) fn plan<'a>(
    tool: &'static str,
    path: &Path,
    actions: Vec<Action>,
    rewrite: impl Rewrite,
    runner: &'a Runner,
    recorder: &'a Recorder,
    context: &'a ToolContext,
) -> Plan<'a> {
    let name_inside = runner.name_inside(path);
    let is_in_private_tmp = name_inside.is_some();
    let shown = name_inside.unwrap_or_else(|| context.places().show(path));
    let real = resolve(path);
    let places = context.places().clone();
    let call = Arc::new(Call {
        tool,
        real,
        shown: shown.clone(),
        is_in_private_tmp,
        places,
        rewrite,
        approved: None.into(),
    });
    let mut plan = Plan::new(shown, actions, call.clone().run(runner, recorder, context));
    plan.preview = Some(Box::new(move || call.preview(context)));
    plan
}

impl<R: Rewrite> Call<R> {
    /// Where every edit asks, this fails for a change that would be refused anyway, so that nobody
    /// is asked in vain. Elsewhere the question is about this very file, and comes first.
    fn preview(&self, context: &ToolContext) -> Result<Option<Change>, ToolError> {
        let file = self.load().ok();
        let every_edit_asks =
            context.policy().judge(&Action::whole("edit")).verdict == Verdict::Ask;
        if let Some(file) = file.as_ref().filter(|_| every_edit_asks) {
            self.rewrite.check(file, context)?;
        }
        let change = file.and_then(|file| self.draft(&file).ok()).map(|draft| draft.change);
        let unknown = || Change { path: self.real.clone(), is_new: false, patch: None };
        *lock(&self.approved) = Some(change.clone().unwrap_or_else(unknown));
        Ok(change)
    }

    async fn run(
        self: Arc<Self>,
        runner: &Runner,
        recorder: &Recorder,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        for _ in 0..MAX_ATTEMPTS {
            let call = self.clone();
            let (held, file) =
                blocking(move || (files::lock(&call.places, &call.real), call.load())).await;
            let file = file?;
            self.rewrite.check(&file, context)?;
            let call = self.clone();
            let (draft, file) = blocking(move || (call.draft(&file), file)).await;
            let Draft { mut bytes, mut change, rewritten } = draft?;
            if !self.is_as_approved(&change) {
                drop(held);
                let deed = format!("change `{}`", self.shown);
                let reason = "The file changed after the approval, so the change is now another.";
                context.ask(self.tool, &self.shown, &deed, reason, change.clone()).await?;
                *lock(&self.approved) = Some(change);
                continue;
            }
            let mut edited = Edited {
                real: self.real.clone(),
                shown: self.shown.clone(),
                old: file.bytes.is_some().then(|| file.text.clone()),
                new: rewritten.text,
            };
            let formatting = checks::format(runner, context, &edited, file.charset).await;
            if let Formatting::Changed { text, encoded, .. } = &formatting {
                bytes.clone_from(encoded);
                change.patch = patch(&file.text, text);
                edited.new.clone_from(text);
            }
            let is_known = rewritten.is_typed_whole
                || (context.familiarity(&Seen::whole(&self.real, &file.text)) == Familiarity::Read
                    && !self.rewrite.needs_rereading(&file));
            let seen =
                is_known.then(|| Seen::whole(&self.real, &Charset::of(&bytes).decode(&bytes)));

            let undo = recorder.before_write(context, &self.real).await;
            let places = context.places().clone();
            // An interruption does not stop this thread, so it owns the lock and finishes the
            // record.
            let written = blocking(move || {
                let _held = held;
                let is_unchanged = || fs::read(&file.real).ok() == file.bytes;
                let written = files::replace_if(&places, &file.real, &bytes, is_unchanged);
                if matches!(written, Ok(true)) {
                    former_charset::note(&file.real, &bytes, file.charset, &places);
                }
                if let Some(undo) = undo {
                    undo.end(matches!(written, Ok(true)));
                }
                written
            });
            if written.await.map_err(|error| format!("Cannot write {}: {error}.", self.shown))? {
                let mut report = rewritten.report;
                if self.is_in_private_tmp && change.is_new {
                    report += &format!(" For the user, its path is {}.", self.real.display());
                }
                report += &checks::report(runner, context, edited, formatting).await;
                let mut output = ToolOutput::text(report).changing(change);
                output.seen = seen;
                return Ok(output);
            }
        }
        Err(format!("{} was not changed: another program keeps writing it.", self.shown).into())
    }

    fn draft(&self, file: &TextFile) -> Result<Draft, ToolError> {
        let rewritten = self.rewrite.apply(file)?;
        let bytes = file.charset.encode(&rewritten.text).map_err(|error| {
            format!(
                "{} was not changed: it is saved in its own encoding, and {error}. Write that \
                 character as an escape, or ask the user whether to convert the file to UTF-8.",
                file.shown
            )
        })?;
        let patch = patch(&file.text, &rewritten.text);
        let change = Change { path: self.real.clone(), is_new: file.bytes.is_none(), patch };
        Ok(Draft { bytes, change, rewritten })
    }

    /// Lines that only moved up or down make the same change.
    fn is_as_approved(&self, change: &Change) -> bool {
        let body = |change: &Change| {
            let lines = change.patch.as_deref().unwrap_or_default().lines();
            lines.filter(|line| !line.starts_with("@@")).collect::<Vec<_>>().join("\n")
        };
        let approved = lock(&self.approved);
        approved.as_ref().is_none_or(|old| old.is_new == change.is_new && body(old) == body(change))
    }

    fn load(&self) -> Result<TextFile, ToolError> {
        let Self { real, shown, places, .. } = self;
        let explain = |error| files::explain(real, shown, &error);
        let bytes = match fs::metadata(real) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(explain(error).into()),
            Ok(metadata) if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES => {
                let limit = text::size(MAX_FILE_BYTES);
                return Err(format!("{shown} is not a regular file of at most {limit}.").into());
            }
            Ok(_) => Some(fs::read(real).map_err(explain)?),
        };
        let stored = bytes.as_deref().unwrap_or_default();
        let charset = if bytes.is_some() {
            former_charset::of(real, stored, places)
        } else {
            Charset::utf8()
        };
        let text = charset.decode(stored).into_owned();
        if text.contains('\0') {
            return Err(format!("{shown} was not changed: it is a binary file.").into());
        }
        Ok(TextFile { real: real.into(), shown: shown.into(), bytes, text, charset })
    }
}

/// The hunks of a unified diff, unless a side is too large to compare.
fn patch(old: &str, new: &str) -> Option<String> {
    if old.len().max(new.len()) > MAX_COMPARED_BYTES {
        return None;
    }
    Some(diff::unified(&text::with_line_feeds(old), &text::with_line_feeds(new)))
}
