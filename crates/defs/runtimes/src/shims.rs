//! The `python` and `uv` that a skill's shell script finds first on its `PATH`.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::environment::digest;
use crate::launch::quote_path;

/// `uv run` would make a `.venv` and a `uv.lock`, so its plain forms go to `python`.
const UV: &str = r#"#!/bin/sh
here=${0%/*}
if [ "$1" = run ]; then
  count=0
  for word do
    count=$((count + 1))
    case $word in
      run | -q | --quiet | -s | --script | --no-project | --frozen | --locked | --no-sync) ;;
      python | python3) shift "$count"; exec "$here/python" "$@" ;;
      *.py) shift "$((count - 1))"; exec "$here/python" "$@" ;;
      *) break ;;
    esac
  done
fi
"#;

/// A script that has an environment of its own, and that environment's interpreter.
pub(crate) struct OwnPython {
    pub script: PathBuf,
    pub python: PathBuf,
}

#[derive(Clone, Debug)]
pub(crate) struct Shims {
    pub folder: PathBuf,
    /// The name and the text of each program.
    files: Vec<(&'static str, String)>,
}

impl Shims {
    /// Any script that is not among `own` gets `python`.
    pub fn new(store: &Path, own: &[OwnPython], python: &Path, uv: Option<&Path>) -> Self {
        let case = |own: &OwnPython| {
            let script = quote_path(&own.script);
            let python = quote_path(&own.python);
            format!("  [ \"$word\" -ef {script} ] && exec {python} \"$@\"\n")
        };
        let dispatch = format!(
            "#!/bin/sh\nfor word do\n{}  [ -f \"$word\" ] && break\ndone\nexec {} \"$@\"\n",
            own.iter().map(case).collect::<String>(),
            quote_path(python)
        );
        let otherwise = match uv {
            Some(uv) => format!("exec {} \"$@\"\n", quote_path(uv)),
            None => "echo 'uv: command not found' >&2\nexit 127\n".into(),
        };
        let files = vec![
            ("python", dispatch.clone()),
            ("python3", dispatch),
            ("uv", format!("{UV}{otherwise}")),
        ];
        let key = digest(files.iter().map(|(_, text)| text.as_str()));
        Self { folder: store.join(format!("shims-{key}")), files }
    }

    /// Writes the whole folder in one step, unless it is there.
    pub fn write(&self) -> io::Result<()> {
        if self.folder.exists() {
            return Ok(());
        }
        let Some(store) = self.folder.parent() else { return Ok(()) };
        fs::create_dir_all(store)?;
        let draft = tempfile::tempdir_in(store)?;
        for (name, text) in &self.files {
            let path = draft.path().join(name);
            fs::write(&path, text)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        }
        match fs::rename(draft.path(), &self.folder) {
            // Another process has won a race, and it wrote the same.
            Err(_) if self.folder.exists() => Ok(()),
            result => result,
        }
    }
}
