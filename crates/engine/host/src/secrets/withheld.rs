//! The credentials that one command does without: the stores that the kernel hides, and the
//! variables that are left out of its environment.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gremio_catalog::credentials::{self, Credential};
use gremio_catalog::permission::{Action, CREDENTIAL, Policy, Verdict, wildcard};
use gremio_catalog::text_file;
use gremio_catalog::{Places, Variables};

/// All that a command in a room gets of the server's variables. These say where tools and their
/// files are, and how to reach the network.
const ROOM_VARIABLES: &str = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TZ TMPDIR *_HOME \
    *_ROOT *_CACHE_DIR *_CACHE *_cache GOPATH GOROOT GOCACHE GOMODCACHE GOPROXY CARGO_TARGET_DIR \
    RUSTUP_TOOLCHAIN VIRTUAL_ENV PYTHONPATH NODE_PATH LD_LIBRARY_PATH SSL_CERT_* *_CA_BUNDLE \
    NODE_EXTRA_CA_CERTS *_PROXY *_proxy *_INDEX_URL *_INDEX *_registry *_REGISTRY";

#[derive(Clone, Default)]
pub(crate) struct Withheld {
    files: Vec<Credential>,
    /// Paths inside those, which the command may read all the same.
    shown: Vec<PathBuf>,
    variables: Vec<String>,
    /// The paths of the stores that have been opened.
    opened: Vec<PathBuf>,
}

impl Withheld {
    pub fn everything(places: &Places, variables: &Variables) -> Self {
        let is_withheld = |name: &str, value: &str| {
            let is_the_servers = places.library().is_some()
                && !ROOM_VARIABLES.split_whitespace().any(|pattern| wildcard(pattern, name, false));
            is_the_servers || credentials::is_withheld(name, value)
        };
        let withheld = variables.iter().filter(|(name, value)| is_withheld(name, value));
        Self {
            files: credentials::find(places),
            shown: Vec::new(),
            opened: Vec::new(),
            variables: withheld.map(|(name, _)| name.clone()).collect(),
        }
    }

    /// All but what a rule allows.
    pub fn under(rules: &Policy, places: &Places, variables: &Variables) -> Self {
        let mut withheld = Self::everything(places, variables);
        for name in withheld.names() {
            if rules.judge(&Action::text(CREDENTIAL, &name)).verdict == Verdict::Allow {
                withheld.open(&name, Some(rules));
            }
        }
        // Other harnesses' settings name variables that need not look like secrets.
        for name in variables.keys() {
            let is_denied = rules.is_denied_by_a_limit(&Action::text(CREDENTIAL, name));
            if is_denied && !withheld.variables.contains(name) {
                withheld.variables.push(name.clone());
            }
        }
        withheld
    }

    /// Every name by which something could be opened.
    fn names(&self) -> BTreeSet<String> {
        let stores = self.variables.iter().filter_map(|name| credentials::store_of_variable(name));
        let stores = stores.chain(self.stores()).map(String::from);
        stores.chain(self.variables.iter().cloned()).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().contains(name)
    }

    /// For gremio's own installs of the packages that a script or a tool declares. They keep the
    /// user's registries, or a private package's name would be looked up in a public one.
    pub fn for_installs(places: &Places, variables: &Variables) -> Self {
        let mut withheld = Self::everything(places, variables);
        if places.library().is_none() {
            withheld.open("npm", None);
            withheld.open("python", None);
        }
        withheld
    }

    /// Opens a store with its variables, or one variable. A variable stays withheld if `rules`
    /// single it out, or its store, with a denial.
    pub fn open(&mut self, name: &str, rules: Option<&Policy>) {
        let is_denied = |name: &str| {
            rules.is_some_and(|rules| {
                let ruling = rules.judge(&Action::text(CREDENTIAL, name));
                ruling.verdict == Verdict::Deny && ruling != rules.judge(&Action::whole(CREDENTIAL))
            })
        };
        let is_opened = |file: &mut Credential| {
            let holds_its_token = name == "github" && credentials::is_keychain(&file.path);
            file.store == name || (holds_its_token && !is_denied(file.store))
        };
        self.opened.extend(self.files.extract_if(.., is_opened).map(|file| file.path));
        self.variables.retain(|variable| {
            let store = credentials::store_of_variable(variable);
            let is_opened = variable == name || store == Some(name);
            !is_opened || is_denied(variable) || store.is_some_and(is_denied)
        });
    }

    /// Opens one real path of a store, and nothing beside it.
    pub fn show(&mut self, path: &Path) {
        self.files.retain(|file| file.path != path);
        self.shown.push(path.into());
    }

    /// An opened store's agent has its socket among these.
    pub fn opened_paths(&self) -> Vec<PathBuf> {
        self.opened.clone()
    }

    pub fn stores(&self) -> BTreeSet<&'static str> {
        self.files.iter().map(|file| file.store).collect()
    }

    pub fn files(&self) -> &[Credential] {
        &self.files
    }

    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The variables whose names are words of `text`.
    pub fn variables_named_in(&self, text: &str) -> Vec<String> {
        let words = || text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        self.variables.iter().filter(|name| words().any(|word| word == *name)).cloned().collect()
    }

    /// Whether npm's settings send installs to a registry of the user's own. A token for the public
    /// one is for publishing, and no package's install script should get it.
    pub fn has_private_npm_registry(&self) -> bool {
        let is_private = |line: &str| {
            line.to_lowercase().contains("registry")
                && line.contains("://")
                && !line.contains("npmjs.org")
        };
        let settings = self.files.iter().filter(|file| file.store == "npm");
        let mut contents = settings.filter_map(|file| text_file::read(&file.path).ok());
        contents.any(|content| content.lines().any(is_private))
            || self.variables.iter().any(|name| name.to_lowercase().ends_with("registry"))
    }

    pub fn hide_in(&self, policy: &mut gremio_sandbox::Policy) {
        policy.hidden.extend(self.files.iter().map(|file| file.path.clone()));
        policy.read_only.extend(self.shown.iter().cloned());
        policy.keychain = self.opened.iter().any(|path| credentials::is_keychain(path));
    }

    pub fn environment(&self, all: &Variables) -> Variables {
        let mut environment = all.clone();
        environment.retain(|name, _| !self.variables.contains(name));
        environment
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_credentials_of_git_and_github_open_the_keychain() {
        for (name, opens) in [("git", true), ("github", true), ("ssh", false)] {
            let keychain = Credential { store: "git", path: "/home/Library/Keychains".into() };
            let mut withheld = Withheld { files: vec![keychain], ..Withheld::default() };
            withheld.open(name, None);
            let mut policy = gremio_sandbox::Policy::default();
            withheld.hide_in(&mut policy);
            assert_eq!((policy.keychain, policy.hidden.is_empty()), (opens, opens), "{name}");
        }
    }
}
