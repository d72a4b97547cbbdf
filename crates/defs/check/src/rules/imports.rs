//! The packages that a script cannot start without.

use gremio_catalog::markdown;

use crate::pattern::{lists, pattern};

const PYTHON: &str = include_str!("python-modules.txt");
const NODE: &str = "assert async_hooks buffer child_process cluster console constants crypto dgram \
    diagnostics_channel dns domain events fs http http2 https inspector module net os path perf_hooks \
    process punycode querystring readline repl stream string_decoder timers tls tty url util v8 vm \
    wasi worker_threads zlib bun";
/// Modules whose package has quite another name.
const PACKAGES: [(&str, &str); 10] = [
    ("pil", "pillow"),
    ("cv2", "opencv"),
    ("bs4", "beautifulsoup"),
    ("sklearn", "scikitlearn"),
    ("skimage", "scikitimage"),
    ("fitz", "pymupdf"),
    ("google", "protobuf"),
    ("pkgresources", "setuptools"),
    ("mpltoolkits", "matplotlib"),
    ("bson", "pymongo"),
];

pattern!(
    REQUIRED = r#"(?m)^(?:(?:import|export|\})[^'"\n=(]*\bfrom\s*|import\s*|(?:(?:const|let|var) [^=\n]*= *)?require\()['"]([^'"\n]+)['"]"#
);

/// Each with its offset. An indented import may be optional, so it does not count.
pub(super) fn python(text: &str) -> Vec<(usize, &str)> {
    let mut found = Vec::new();
    let mut open = None;
    for (at, line) in markdown::lines(text) {
        let code = line.split('#').next().unwrap_or_default();
        let modules = match (code.strip_prefix("import "), code.strip_prefix("from ")) {
            _ if open.is_some() => "",
            (Some(modules), _) => modules,
            (_, Some(rest)) => rest.split_once(" import").map_or("", |(module, _)| module),
            _ => "",
        };
        for module in modules.split(';').take(1).flat_map(|it| it.split(',')) {
            let name = module
                .trim_start()
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
                .unwrap_or_default();
            if name.starts_with(char::is_alphabetic) && !lists(PYTHON, name) {
                found.push((at + (name.as_ptr().addr() - line.as_ptr().addr()), name));
            }
        }
        for quotes in ["\"\"\"", "'''"] {
            if open.is_none_or(|open| open == quotes) && line.matches(quotes).count() % 2 == 1 {
                open = open.xor(Some(quotes));
            }
        }
    }
    found
}

pub(super) fn javascript(text: &str) -> Vec<(usize, &str)> {
    let imports = REQUIRED.captures_iter(text).filter(|it| !it[0].starts_with("import type "));
    let packages = imports.filter_map(|import| {
        let (at, path) = import.get(1).map(|it| (it.start(), it.as_str()))?;
        let slash = path.match_indices('/').nth(usize::from(path.starts_with('@')));
        let name = &path[..slash.map_or(path.len(), |(at, _)| at)];
        let is_package = !path.starts_with(['.', '/', '#', '~'])
            && !path.starts_with("@/")
            && !path.contains(':');
        (is_package && !lists(NODE, name)).then_some((at, name))
    });
    packages.collect()
}

/// Whether a requirement, such as `PyYAML>=6` or `left-pad@^1`, brings `module`.
pub(super) fn provides(requirement: &str, module: &str, is_python: bool) -> bool {
    if !is_python {
        return requirement
            .strip_prefix(module)
            .is_some_and(|it| it.is_empty() || it.starts_with('@'));
    }
    let letters = |text: &str| text.replace(['-', '_', '.'], "").to_lowercase();
    let name =
        requirement.trim().split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next();
    let package = letters(name.unwrap_or_default());
    let module = letters(module);
    package.contains(&module)
        || PACKAGES.iter().any(|(it, name)| *it == module && package.starts_with(name))
}
