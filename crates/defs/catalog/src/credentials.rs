//! Where other programs keep the user's credentials. Each store has a name, by which a rule or a
//! person opens it to a command.

use std::path::{Path, PathBuf};

use crate::harness::Harness;
use crate::permission::wildcard;
use crate::text_file;
use crate::{Places, resolve, secret};

/// One program's credentials. In the lists, `|` separates paths. A path starts at the home folder,
/// at `%config` or `%data` for the XDG folders, or at a `$VARIABLE`.
struct Store {
    name: &'static str,
    paths: &'static str,
    /// Files of settings, which count only while they hold a secret.
    settings: &'static str,
    /// Patterns of the secret variables that the same programs read.
    variables: &'static str,
}

impl Store {
    fn all_paths(&self) -> String {
        if self.name != HARNESSES {
            return self.paths.into();
        }
        let paths = Harness::all().flat_map(|harness| harness.credentials).copied();
        paths.collect::<Vec<_>>().join("|")
    }
}

const fn store(name: &'static str, paths: &'static str, variables: &'static str) -> Store {
    Store { name, paths, settings: "", variables }
}

/// The name of the store that holds the credentials of every other harness.
const HARNESSES: &str = "harnesses";

const STORES: &[Store] = &[
    store("ssh", ".ssh|$SSH_AUTH_SOCK", "SSH_AUTH_SOCK"),
    store("gpg", ".gnupg|$GNUPGHOME|$XDG_RUNTIME_DIR/gnupg", ""),
    store(
        "git",
        ".git-credentials|%config/git/credentials|.cache/git/credential|Library/Keychains",
        "",
    ),
    store("netrc", ".netrc|$NETRC", ""),
    store(
        "github",
        "%config/gh/hosts.yml|$GH_CONFIG_DIR/hosts.yml|%config/hub",
        "GH_* GITHUB_TOKEN GITHUB_ENTERPRISE_TOKEN",
    ),
    store("gitlab", "%config/glab-cli|$GLAB_CONFIG_DIR", "GITLAB_* GL_TOKEN"),
    store("aws", ".aws|$AWS_SHARED_CREDENTIALS_FILE|$AWS_WEB_IDENTITY_TOKEN_FILE|.s3cfg", "AWS_*"),
    store(
        "gcloud",
        "%config/gcloud|$CLOUDSDK_CONFIG|$GOOGLE_APPLICATION_CREDENTIALS|.boto",
        "CLOUDSDK_* GOOGLE_CREDENTIALS",
    ),
    store("azure", ".azure|$AZURE_CONFIG_DIR", "AZURE_* ARM_*"),
    store("kubernetes", ".kube|$KUBECONFIG", ""),
    store("terraform", ".terraform.d/credentials.tfrc.json|.pulumi/credentials.json", "TF_TOKEN_*"),
    store(
        "hosting",
        "%config/doctl|%config/hcloud|.oci|.fly/config.yml|%config/netlify/config.json|\
         %data/com.vercel.cli/auth.json|%config/.wrangler/config|.wrangler/config|\
         .cloudflared|%config/rclone/rclone.conf",
        "",
    ),
    store("databases", ".pgpass|$PGPASSFILE|.my.cnf|.mylogin.cnf", "MYSQL_PWD"),
    Store {
        settings: ".docker/config.json|$DOCKER_CONFIG/config.json",
        ..store("docker", "%config/containers/auth.json|%config/helm/registry", "DOCKER_*")
    },
    Store {
        settings: ".npmrc|$NPM_CONFIG_USERCONFIG|.yarnrc.yml|.bunfig.toml|%config/pnpm/rc",
        ..store("npm", "", "NPM_* npm_config_* NODE_AUTH_TOKEN YARN_*")
    },
    Store {
        settings: "%config/pip/pip.conf|.pip/pip.conf|%config/uv/uv.toml|.condarc",
        ..store("python", "%config/pypoetry/auth.toml|%data/uv/credentials", "PIP_* UV_* POETRY_*")
    },
    store("pypi", ".pypirc", "TWINE_*"),
    store(
        "cargo",
        ".cargo/credentials.toml|.cargo/credentials|$CARGO_HOME/credentials.toml",
        "CARGO_REGISTR*",
    ),
    Store { settings: ".m2/settings.xml", ..store("maven", ".m2/settings-security.xml", "") },
    Store {
        settings: ".gradle/gradle.properties|$GRADLE_USER_HOME/gradle.properties",
        ..store("gradle", "", "ORG_GRADLE_PROJECT_*")
    },
    Store {
        settings: ".bundle/config",
        ..store("ruby", ".gem/credentials|%data/gem/credentials", "BUNDLE_* GEM_HOST_API_KEY")
    },
    store("composer", ".composer/auth.json|%config/composer/auth.json", "COMPOSER_AUTH"),
    Store { settings: ".nuget/NuGet/NuGet.Config", ..store("nuget", "", "NUGET_*") },
    store(
        "huggingface",
        ".cache/huggingface/token|.cache/huggingface/stored_tokens|$HF_HOME/token|\
         $HF_HOME/stored_tokens",
        "HUGGING_FACE_HUB_TOKEN",
    ),
    store(
        "passwords",
        ".password-store|$PASSWORD_STORE_DIR|%data/keyrings|%data/kwalletd|%config/op|\
         %config/Bitwarden CLI|%config/sops/age|.vault-token",
        "OP_* BW_SESSION VAULT_TOKEN",
    ),
    store(
        "browsers",
        ".mozilla|%config/mozilla|.thunderbird|%config/google-chrome|%config/chromium|\
         %config/BraveSoftware|%config/microsoft-edge|%config/vivaldi|%config/opera|\
         snap/firefox|snap/chromium|.var/app/org.mozilla.firefox|.var/app/com.google.Chrome|\
         Library/Cookies|Library/Safari|Library/Application Support/Firefox|\
         Library/Application Support/Google/Chrome|Library/Application Support/BraveSoftware|\
         Library/Application Support/Microsoft Edge|Library/Application Support/Arc",
        "",
    ),
    // The module of each harness lists its paths.
    store(HARNESSES, "", ""),
];

/// A file, folder or socket of a store, which exists.
#[derive(Clone, Debug)]
pub struct Credential {
    pub store: &'static str,
    /// Its path, with links resolved.
    pub path: PathBuf,
}

/// The credentials on this machine. A folder that holds the project or the home is left out.
pub fn find(places: &Places) -> Vec<Credential> {
    let mut found = Vec::new();
    for store in STORES {
        let settings = expand(store.settings, places).into_iter().filter(|path| holds_secret(path));
        for path in expand(&store.all_paths(), places).into_iter().chain(settings) {
            let path = resolve(&path);
            let is_needed = places.root.starts_with(&path)
                || places.home.starts_with(&path)
                || path.starts_with("/dev");
            if !is_needed {
                found.push(Credential { store: store.name, path });
            }
        }
    }
    found
}

/// Whether a store's path is the keychains of macOS, where git and `gh` keep their passwords.
pub fn is_keychain(path: &Path) -> bool {
    path.ends_with("Library/Keychains")
}

/// Whether a store has this name.
pub fn is_store(name: &str) -> bool {
    STORES.iter().any(|store| store.name == name)
}

/// The store whose programs read a variable.
pub fn store_of_variable(name: &str) -> Option<&'static str> {
    let reads = |store: &&Store| {
        store.variables.split_whitespace().any(|pattern| wildcard(pattern, name, false))
    };
    STORES.iter().find(reads).map(|store| store.name)
}

/// Whether commands get a variable only with permission.
pub fn is_withheld(name: &str, value: &str) -> bool {
    // Without its proxy, a command that may use the network could not.
    let is_proxy = name.to_ascii_uppercase().ends_with("_PROXY");
    let holds_password =
        !is_proxy && !name.starts_with("GIT_CONFIG_") && !secret::url_passwords(value).is_empty();
    name == "SSH_AUTH_SOCK" || holds_password || secret::is_secret(name, value)
}

/// The paths of a list that exist.
fn expand(list: &str, places: &Places) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for written in list.split('|').filter(|written| !written.is_empty()) {
        let (first, rest) = written.split_once('/').unwrap_or((written, ""));
        let (variable, default) = match first {
            "%config" => (Some("XDG_CONFIG_HOME"), Some(".config")),
            "%data" => (Some("XDG_DATA_HOME"), Some(".local/share")),
            _ if first.starts_with('$') => (Some(&first[1..]), None),
            _ => (None, Some(first)),
        };
        let set = variable.and_then(|name| places.variable(name));
        let starts = set.into_iter().flat_map(std::env::split_paths);
        for start in starts.chain(default.map(|name| places.home.join(name))) {
            let path: PathBuf = start.join(rest).components().collect();
            if path.is_absolute() && path.exists() && !paths.contains(&path) {
                paths.push(path);
            }
        }
    }
    paths
}

fn holds_secret(settings: &Path) -> bool {
    const SIGNS: [&str; 6] = ["token", "password", "passphrase", "secret", "_auth", "\"auth\""];
    let Ok(content) = text_file::read(settings) else { return false };
    let mut lines = content.lines().map(|line| line.trim().to_lowercase());
    lines.any(|line| {
        // A line that takes its value from a variable holds none itself.
        let keeps_secrets_masked = line.starts_with(['#', ';']) || line.contains("${");
        let has_sign = SIGNS.iter().any(|sign| line.contains(sign));
        let is_bundlers =
            line.starts_with("bundle_") && line.contains("__") && line.matches(':').count() > 1;
        !keeps_secrets_masked
            && (has_sign || is_bundlers || !secret::url_passwords(&line).is_empty())
    })
}
