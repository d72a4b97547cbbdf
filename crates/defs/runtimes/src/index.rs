//! Carries pip's index settings over to uv, which does not read them.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use gremio_catalog::Places;

const UV_INDEXES: [&str; 3] = ["UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL"];
const COUNTERPARTS: [(&str, &str); 5] = [
    ("index-url", "UV_INDEX_URL"),
    ("extra-index-url", "UV_EXTRA_INDEX_URL"),
    ("find-links", "UV_FIND_LINKS"),
    ("trusted-host", "UV_INSECURE_HOST"),
    ("cert", "SSL_CERT_FILE"),
];

/// The variables to add, and whether to pass `--no-index`. Nothing, if uv has an index of its own.
pub(crate) fn for_uv(places: &Places) -> (Vec<(String, String)>, bool) {
    let own = places.variable("UV_CONFIG_FILE").map(PathBuf::from);
    let files = [places.config_home.join("uv/uv.toml"), "/etc/uv/uv.toml".into()];
    let names_index = |file: PathBuf| {
        let table = fs::read_to_string(file).ok().and_then(|it| it.parse::<toml::Table>().ok());
        let table = table.unwrap_or_default();
        let pip = table.get("pip").and_then(|it| it.get("index-url"));
        table.contains_key("index") || table.contains_key("index-url") || pip.is_some()
    };
    if UV_INDEXES.iter().any(|name| places.variable(name).is_some())
        || files.into_iter().chain(own).any(names_index)
    {
        return (Vec::new(), false);
    }
    let stored = pip_files(places);
    let setting = |key: &str| {
        let variable = format!("PIP_{}", key.to_uppercase().replace('-', "_"));
        places.variable(&variable).or(stored.get(key).map(String::as_str))
    };
    let unset = COUNTERPARTS.iter().filter(|(_, name)| places.variable(name).is_none());
    let variables = unset.filter_map(|(key, name)| {
        let words: Vec<&str> = setting(key)?.split_whitespace().collect();
        Some((name.to_string(), words.join(if *key == "find-links" { "," } else { " " })))
    });
    let is_on = |value: &str| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str());
    (variables.collect(), setting("no-index").is_some_and(is_on))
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
                settings.entry(last.clone()).or_default().push_str(line);
            } else if let Some((key, value)) = line.split_once(['=', ':']).filter(|_| applies) {
                last = key.trim().replace('_', "-");
                settings.insert(last.clone(), value.trim().into());
            }
        }
    }
    settings
}
