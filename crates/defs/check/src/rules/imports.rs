//! The packages that a script cannot start without.

use gremio_catalog::markdown;

use crate::pattern::{lists, pattern};

/// The modules that come with Python.
const PYTHON_MODULES: &str = include_str!("python-modules.txt");
/// The modules that come with Node or Bun.
const NODE_MODULES: &str = "assert async_hooks buffer child_process cluster console constants \
    crypto dgram diagnostics_channel dns domain events fs http http2 https inspector module net os \
    path perf_hooks process punycode querystring readline repl stream string_decoder timers tls \
    tty url util v8 vm wasi worker_threads zlib bun";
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
    REQUIRED = r#"(?m)^(?:(?:import|export|\})[^'"\n=(]*\bfrom\s*|import\s*"#
    r#"|(?:(?:const|let|var) [^=\n]*= *)?require\()['"]([^'"\n]+)['"]"#
);

/// A package that a script imports.
pub(super) struct Import<'a> {
    /// The offset of its name in the script.
    pub at: usize,
    pub name: &'a str,
}

/// The packages that a Python script imports. An indented import may be optional, so it does not
/// count.
pub(super) fn python(text: &str) -> Vec<Import<'_>> {
    let mut found = Vec::new();
    let mut open_quotes = None;
    for (line_start, line) in markdown::lines(text) {
        let modules = if open_quotes.is_none() { imported_modules(line) } else { "" };
        for module in modules.split(',') {
            let mut words = module.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_');
            let name = words.next().unwrap_or_default();
            if name.starts_with(char::is_alphabetic) && !lists(PYTHON_MODULES, name) {
                let column = name.as_ptr().addr() - line.as_ptr().addr();
                found.push(Import { at: line_start + column, name });
            }
        }
        for quotes in ["\"\"\"", "'''"] {
            if line.matches(quotes).count() % 2 == 0 {
                continue;
            }
            if open_quotes.is_none() {
                open_quotes = Some(quotes);
            } else if open_quotes == Some(quotes) {
                open_quotes = None;
            }
        }
    }
    found
}

/// The part of a line of Python that names the modules which it imports, separated by commas.
fn imported_modules(line: &str) -> &str {
    let code = line.split('#').next().unwrap_or_default();
    let modules = match code.strip_prefix("from ") {
        Some(rest) => rest.split_once(" import").map_or("", |(module, _)| module),
        None => code.strip_prefix("import ").unwrap_or_default(),
    };
    modules.split(';').next().unwrap_or_default()
}

/// The packages that a JavaScript or TypeScript file imports at its top level.
pub(super) fn javascript(text: &str) -> Vec<Import<'_>> {
    let mut found = Vec::new();
    for statement in REQUIRED.captures_iter(text) {
        let Some(specifier) = statement.get(1) else { continue };
        let path = specifier.as_str();
        let is_package = !path.starts_with(['.', '/', '#', '~'])
            && !path.starts_with("@/")
            && !path.contains(':');
        // A scoped package, such as `@scope/name`, has a slash in its name.
        let slash = path.match_indices('/').nth(usize::from(path.starts_with('@')));
        let name = slash.map_or(path, |(at, _)| &path[..at]);
        if is_package && !statement[0].starts_with("import type ") && !lists(NODE_MODULES, name) {
            found.push(Import { at: specifier.start(), name });
        }
    }
    found
}

/// Whether a requirement, such as `PyYAML>=6` or `left-pad@^1`, brings `module`.
pub(super) fn provides(requirement: &str, module: &str, is_python: bool) -> bool {
    if !is_python {
        let version = requirement.strip_prefix(module);
        return version.is_some_and(|version| version.is_empty() || version.starts_with('@'));
    }
    let letters = |text: &str| text.replace(['-', '_', '.'], "").to_lowercase();
    let name =
        requirement.trim().split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next();
    let package = letters(name.unwrap_or_default());
    let module = letters(module);
    package.contains(&module)
        || PACKAGES.iter().any(|(known, owner)| *known == module && package.starts_with(owner))
}
