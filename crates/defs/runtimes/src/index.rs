//! Carries pip's index settings over to uv, which does not read them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::Places;

/// The variables that give uv an index.
const UV_INDEXES: [&str; 3] = ["UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL"];
/// Each of pip's settings, with the variable that says the same to uv.
const COUNTERPARTS: [(&str, &str); 5] = [
    ("index-url", "UV_INDEX_URL"),
    ("extra-index-url", "UV_EXTRA_INDEX_URL"),
    ("find-links", "UV_FIND_LINKS"),
    ("trusted-host", "UV_INSECURE_HOST"),
    ("cert", "SSL_CERT_FILE"),
];

/// What uv must be told to find packages where pip does.
#[derive(Default)]
pub(crate) struct UvSettings {
    pub variables: Vec<(String, String)>,
    /// Whether to pass `--no-index`.
    pub no_index: bool,
}

/// There is nothing to carry over if uv has an index of its own.
pub(crate) fn for_uv(places: &Places) -> UvSettings {
    if uv_has_index(places) {
        return UvSettings::default();
    }
    let stored = pip_files(places);
    let pip_setting = |key: &str| {
        let variable = format!("PIP_{}", key.to_uppercase().replace('-', "_"));
        places.variable(&variable).or(stored.get(key).map(String::as_str))
    };
    let mut variables = Vec::new();
    for (key, variable) in COUNTERPARTS {
        if places.variable(variable).is_none()
            && let Some(value) = pip_setting(key)
        {
            let separator = if key == "find-links" { "," } else { " " };
            let words: Vec<&str> = value.split_whitespace().collect();
            variables.push((variable.into(), words.join(separator)));
        }
    }
    let is_on = |value: &str| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str());
    UvSettings { variables, no_index: pip_setting("no-index").is_some_and(is_on) }
}

fn uv_has_index(places: &Places) -> bool {
    let mut files = vec![places.config_home.join("uv/uv.toml"), "/etc/uv/uv.toml".into()];
    files.extend(places.variable("UV_CONFIG_FILE").map(PathBuf::from));
    UV_INDEXES.iter().any(|name| places.variable(name).is_some())
        || files.iter().any(|file| names_index(file))
}

fn names_index(uv_toml: &Path) -> bool {
    let Ok(text) = fs::read_to_string(uv_toml) else { return false };
    let Ok(table) = text.parse::<toml::Table>() else { return false };
    table.contains_key("index")
        || table.contains_key("index-url")
        || table.get("pip").is_some_and(|pip| pip.get("index-url").is_some())
}

/// The `[global]` and `[install]` settings, later files winning as they do for pip.
fn pip_files(places: &Places) -> BTreeMap<String, String> {
    let files = [
        "/etc/xdg/pip/pip.conf".into(),
        "/etc/pip.conf".into(),
        places.home.join(".pip/pip.conf"),
        places.home.join("Library/Application Support/pip/pip.conf"),
        places.config_home.join("pip/pip.conf"),
    ];
    let files = files.into_iter().chain(places.variable("PIP_CONFIG_FILE").map(PathBuf::from));
    let mut settings = BTreeMap::<String, String>::new();
    for text in files.filter_map(|file| fs::read_to_string(file).ok()) {
        let mut applies = false;
        let mut last = String::new();
        for line in text.lines().filter(|line| !line.trim().starts_with(['#', ';'])) {
            if line.starts_with('[') {
                applies = ["[global]", "[install]"].contains(&line.trim());
            } else if applies && line.starts_with([' ', '\t']) {
                // An indented line continues the value above it.
                settings.entry(last.clone()).or_default().push_str(line);
            } else if applies && let Some((key, value)) = line.split_once(['=', ':']) {
                last = key.trim().replace('_', "-");
                settings.insert(last.clone(), value.trim().into());
            }
        }
    }
    settings
}
