//! The folders and sockets outside the project that are opened to one command.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use gremio_agent::{ToolContext, ToolError};
use gremio_catalog::permission::{Action, NETWORK, OUTSIDE, Policy, Subject, Verdict};
use gremio_catalog::{Places, guarded, resolve};
use gremio_sandbox::REAL_TMP;

use super::request::Request;
use crate::secrets::Withheld;
use crate::shell::Analysis;

/// Opening a folder does not open what makes git run code there, in a checkout or a bare remote.
const GIT_CONTROLS: [&str; 2] = ["hooks", "config"];

#[derive(Default)]
pub(super) struct Opened {
    writable: Vec<PathBuf>,
    sockets: Vec<PathBuf>,
    /// Those of the writable folders that do not exist yet.
    pub new_folders: Vec<PathBuf>,
    /// What must be allowed for all of this.
    pub actions: Vec<Action>,
}

impl Opened {
    pub fn for_command(
        request: &Request,
        analysis: &Analysis,
        withheld: &Withheld,
        rules: &Policy,
        context: &ToolContext,
    ) -> Result<Self, ToolError> {
        let places = context.places();
        let mut opened = Self { sockets: rules.allowed_sockets(), ..Self::default() };
        opened.sockets.extend(withheld.opened_paths());
        for place in context.granted_places() {
            if is_socket(&place) {
                let is_denied = rules.judge(&socket_action(&place)).verdict == Verdict::Deny;
                opened.sockets.extend((!is_denied).then_some(place));
            } else if rules.judge(&Action::path("edit", &place)).verdict != Verdict::Deny {
                opened.writable.extend(can_open(&place, places).then_some(place));
            }
        }
        let keyring = analysis.keyring_needed(places);
        let guessed =
            keyring.filter(|bus| rules.judge(&socket_action(bus)).verdict != Verdict::Deny);
        for place in request.places.iter().chain(&guessed) {
            if is_socket(place) {
                opened.actions.push(socket_action(place));
                opened.sockets.push(place.clone());
            } else if can_open(place, places) {
                opened.open_folder(place, rules);
            } else if !is_in_project(place, places) && place != Path::new(REAL_TMP) {
                let place = places.show(place);
                return Err(
                    format!("`access` cannot open all of {place}; name a folder in it").into()
                );
            }
        }
        for remote in analysis.local_remotes_pushed_to(places) {
            if can_open(&remote, places) {
                opened.open_folder(&remote, rules);
            }
        }
        for action in analysis.actions.iter().filter(|action| action.key == "edit") {
            if let Subject::Path(path) = &action.subject {
                opened.open_for_write(path, analysis, rules, places);
            }
        }
        Ok(opened)
    }

    fn open_folder(&mut self, folder: &Path, rules: &Policy) {
        let edit = Action::path("edit", folder);
        if rules.judge(&edit).verdict == Verdict::Deny {
            self.actions.push(edit);
        }
        self.actions.push(Action::text(OUTSIDE, &format!("{}/", folder.display())));
        self.new_folders.extend((!folder.exists()).then(|| folder.to_owned()));
        self.writable.push(folder.into());
    }

    /// The line names `path` as one that it changes, and that is judged already. Where the path
    /// alone will not do, its folder is asked for too.
    fn open_for_write(
        &mut self,
        path: &Path,
        analysis: &Analysis,
        rules: &Policy,
        places: &Places,
    ) {
        let real = resolve(path);
        if !can_open(&real, places) || self.writable.iter().any(|open| real.starts_with(open)) {
            return;
        }
        let is_listed = |paths: &[PathBuf]| paths.iter().any(|listed| listed == path);
        if !real.exists() && is_listed(&analysis.new_folders) {
            self.new_folders.push(real.clone());
            return self.writable.push(real);
        }
        let folder = real.ancestors().skip(1).find(|folder| folder.exists());
        match folder.filter(|folder| can_open(folder, places)) {
            Some(folder) if !real.exists() || is_listed(&analysis.replaced) => {
                self.open_folder(folder, rules)
            }
            _ => self.writable.push(real),
        }
    }

    pub fn add_to(&self, policy: &mut gremio_sandbox::Policy, rules: &Policy) {
        policy.sockets.extend(self.sockets.iter().cloned());
        for folder in self.writable.iter().filter(|_| policy.edits) {
            let git =
                if folder.join("HEAD").is_file() { folder.clone() } else { folder.join(".git") };
            let mut kept: Vec<PathBuf> = guarded::names().map(|name| folder.join(name)).collect();
            kept.extend(GIT_CONTROLS.map(|name| git.join(name)));
            kept.extend(rules.denied_anchors("edit"));
            kept.retain(|path| {
                path.starts_with(folder)
                    && path.exists()
                    && !self.writable.contains(path)
                    && rules.judge_real_path("read", path).verdict != Verdict::Deny
            });
            policy.read_only.extend(kept);
            policy.writable.push(folder.clone());
        }
    }
}

fn is_in_project(place: &Path, places: &Places) -> bool {
    place.starts_with(&places.root) && !places.is_in_closed_home(place)
}

/// The home holds the files that every shell runs, and `/tmp` the sockets of other programs.
fn can_open(place: &Path, places: &Places) -> bool {
    !is_in_project(place, places) && !places.home.starts_with(place) && place != Path::new(REAL_TMP)
}

pub(super) fn is_socket(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.file_type().is_socket())
}

fn socket_action(socket: &Path) -> Action {
    Action::text(NETWORK, &socket.to_string_lossy())
}
