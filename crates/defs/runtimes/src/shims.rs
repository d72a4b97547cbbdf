//! The `python` and `uv` that a skill's shell script finds first on its `PATH`.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::environment::digest;
use crate::quote;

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

#[derive(Clone, Debug)]
pub(crate) struct Shims {
    pub folder: PathBuf,
    files: Vec<(&'static str, String)>,
}

impl Shims {
    /// `own` pairs scripts with their interpreters; anything else gets `python`.
    pub fn new(store: &Path, own: &[(PathBuf, PathBuf)], python: &Path, uv: Option<&Path>) -> Self {
        let word = |path: &Path| quote(&path.to_string_lossy());
        let case = |(script, python): &(PathBuf, PathBuf)| {
            format!("  [ \"$word\" -ef {} ] && exec {} \"$@\"\n", word(script), word(python))
        };
        let dispatch = format!(
            "#!/bin/sh\nfor word do\n{}  [ -f \"$word\" ] && break\ndone\nexec {} \"$@\"\n",
            own.iter().map(case).collect::<String>(),
            word(python)
        );
        let otherwise = match uv {
            Some(uv) => format!("exec {} \"$@\"\n", word(uv)),
            None => "echo 'uv: command not found' >&2\nexit 127\n".into(),
        };
        let files = vec![
            ("python", dispatch.clone()),
            ("python3", dispatch),
            ("uv", format!("{UV}{otherwise}")),
        ];
        let folder =
            store.join(format!("shims-{}", digest(files.iter().map(|file| file.1.as_str()))));
        Self { folder, files }
    }

    pub fn write(&self) -> io::Result<()> {
        let Some(store) = self.folder.parent().filter(|_| !self.folder.exists()) else {
            return Ok(());
        };
        fs::create_dir_all(store)?;
        let draft = tempfile::tempdir_in(store)?;
        for (name, text) in &self.files {
            let path = draft.path().join(name);
            fs::write(&path, text)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        }
        // Whoever won a race wrote the same.
        fs::rename(draft.path(), &self.folder)
            .or_else(|error| self.folder.exists().then_some(()).ok_or(error))
    }
}
