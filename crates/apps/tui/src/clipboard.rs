//! Reads an image from the clipboard, through the desktop's own program for that.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use gremio_catalog::Places;
use gremio_host::{ImageError, image_of};
use gremio_llm::Content;
use gremio_sys::programs;
use tokio::io::AsyncReadExt;

const PATIENCE: Duration = Duration::from_secs(5);
/// This is well over the largest image that a model takes, even in hexadecimal digits.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ClipboardError {
    #[error(
        "there is no desktop here, and so no clipboard to read; save the image as a file, and \
         name it with @"
    )]
    NoDesktop,
    #[error("pasting an image needs `{program}`; install {package}, or name the file with @")]
    NoProgram { program: &'static str, package: &'static str },
    #[error(
        "`{0}` found no PNG or JPEG image on the clipboard; paste text with the terminal's key"
    )]
    NoImage(&'static str),
    #[error("`{0}` did not give the clipboard in time; copy the image again")]
    TooSlow(&'static str),
    #[error("cannot run `{0}`: {1}")]
    Failed(&'static str, #[source] io::Error),
    #[error(transparent)]
    Image(#[from] ImageError),
}

/// A program that prints the clipboard.
struct Reader {
    program: &'static str,
    package: &'static str,
    /// The variable that a desktop of its kind sets. macOS has none.
    desktop: Option<&'static str>,
    /// Its arguments for each kind of image.
    requests: [&'static [&'static str]; 2],
}

const READERS: [Reader; 3] = [
    Reader {
        program: "osascript",
        package: "macOS's own tools",
        desktop: None,
        requests: [
            &["-e", "the clipboard as «class PNGf»"],
            &["-e", "the clipboard as «class JPEG»"],
        ],
    },
    Reader {
        program: "wl-paste",
        package: "wl-clipboard",
        desktop: Some("WAYLAND_DISPLAY"),
        requests: [&["--type", "image/png"], &["--type", "image/jpeg"]],
    },
    Reader {
        program: "xclip",
        package: "xclip",
        desktop: Some("DISPLAY"),
        requests: [
            &["-selection", "clipboard", "-o", "-t", "image/png"],
            &["-selection", "clipboard", "-o", "-t", "image/jpeg"],
        ],
    },
];

pub async fn image(places: &Places) -> Result<Content, ClipboardError> {
    let suits = |reader: &&Reader| match reader.desktop {
        Some(variable) => places.variable(variable).is_some(),
        None => cfg!(target_os = "macos"),
    };
    let mut missing = None;
    for reader in READERS.iter().filter(suits) {
        let Reader { program, package, .. } = *reader;
        let Some(path) = programs::find(program, places.variable("PATH")) else {
            missing.get_or_insert(ClipboardError::NoProgram { program, package });
            continue;
        };
        let reading = tokio::time::timeout(PATIENCE, reader.read(&path, places));
        return reading.await.map_err(|_| ClipboardError::TooSlow(program))?;
    }
    Err(missing.unwrap_or(ClipboardError::NoDesktop))
}

impl Reader {
    async fn read(&self, path: &Path, places: &Places) -> Result<Content, ClipboardError> {
        for arguments in self.requests {
            let output = output_of(path, arguments, places).await;
            let output = output.map_err(|error| ClipboardError::Failed(self.program, error))?;
            if let Some(image) = image_of(&from_applescript(&output).unwrap_or(output))? {
                return Ok(image);
            }
        }
        Err(ClipboardError::NoImage(self.program))
    }
}

async fn output_of(program: &Path, arguments: &[&str], places: &Places) -> io::Result<Vec<u8>> {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).env_clear().envs(&places.variables);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.kill_on_drop(true).spawn()?;
    let mut output = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).await?;
    }
    Ok(output)
}

/// AppleScript prints bytes as `«data PNGf89504E47…»`, with four letters for their class.
fn from_applescript(output: &[u8]) -> Option<Vec<u8>> {
    let digits = output.strip_prefix("«data ".as_bytes())?.get(4..)?;
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    Some(digits.chunks_exact(2).map_while(byte).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn applescripts_data_is_decoded() {
        let bytes = super::from_applescript("«data PNGf89504E47»\n".as_bytes());
        assert_eq!(bytes.as_deref(), Some(&b"\x89PNG"[..]));
        assert_eq!(super::from_applescript(b"\x89PNG"), None);
    }
}
