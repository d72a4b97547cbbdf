//! The language servers and formatters that need no setting.

use std::path::{Path, PathBuf};

use gremio_catalog::{CheckerKind, text_file};

/// One program. Its name is OpenCode's, where OpenCode has one, so that its switches hold here.
pub(super) struct Usual {
    pub name: &'static str,
    /// Every formatter here reads its input and prints the result.
    pub command: &'static str,
    pub extensions: &'static str,
    /// The files that show a project to use it, the most telling first. After a colon comes a text
    /// that the file must hold. It runs in the folder of the first that is found.
    signs: &'static str,
    /// Whether it is of use in a project that has none of those.
    pub needs_no_sign: bool,
}

const fn usual(
    name: &'static str,
    command: &'static str,
    extensions: &'static str,
    signs: &'static str,
) -> Usual {
    Usual { name, command, extensions, signs, needs_no_sign: false }
}

const fn for_python(name: &'static str, command: &'static str) -> Usual {
    let signs = "pyrightconfig.json .venv pyproject.toml";
    Usual { needs_no_sign: true, ..usual(name, command, "py pyi", signs) }
}

const SCRIPTS: &str = "ts tsx mts cts js jsx mjs cjs";
const C_FAMILY: &str = "c h cc cpp cxx hh hpp hxx";

/// For each file, the first that is installed is used.
const SERVERS: &[Usual] = &[
    for_python("pyright", "pyright-langserver --stdio"),
    for_python("basedpyright", "basedpyright-langserver --stdio"),
    for_python("ty", "ty server"),
    for_python("ruff", "ruff server"),
    usual("deno", "deno lsp", SCRIPTS, "deno.json deno.jsonc"),
    usual(
        "typescript",
        "typescript-language-server --stdio",
        SCRIPTS,
        "node_modules/typescript tsconfig.json jsconfig.json package.json",
    ),
    usual("rust", "rust-analyzer", "rs", "Cargo.lock Cargo.toml"),
    usual("gopls", "gopls", "go", "go.work go.mod"),
    usual(
        "clangd",
        "clangd --background-index=false",
        C_FAMILY,
        "compile_commands.json build/compile_commands.json compile_flags.txt",
    ),
];

const FORMATTERS: &[Usual] = &[
    usual(
        "biome",
        "biome format --stdin-file-path $FILE",
        "ts tsx mts cts js jsx mjs cjs json jsonc css",
        "biome.json biome.jsonc",
    ),
    usual(
        "prettier",
        "prettier --stdin-filepath $FILE",
        "ts tsx mts cts js jsx mjs cjs json jsonc css scss less vue md yaml yml",
        ".prettierignore .prettierrc .prettierrc.json .prettierrc.json5 .prettierrc.yaml \
         .prettierrc.yml .prettierrc.toml .prettierrc.js .prettierrc.cjs .prettierrc.mjs \
         .prettierrc.ts prettier.config.js prettier.config.cjs prettier.config.mjs \
         prettier.config.ts package.json:\"prettier\":",
    ),
    usual(
        "black",
        "black --quiet --stdin-filename $FILE -",
        "py pyi",
        "pyproject.toml:[tool.black",
    ),
    usual(
        "ruff",
        "ruff format --no-cache --force-exclude --stdin-filename $FILE",
        "py pyi",
        "ruff.toml .ruff.toml pyproject.toml:[tool.ruff",
    ),
    usual("rustfmt", "rustfmt --edition $EDITION", "rs", "rustfmt.toml .rustfmt.toml"),
    usual("gofmt", "gofmt", "go", "go.mod"),
    usual("clang-format", "clang-format --assume-filename $FILE", C_FAMILY, ".clang-format"),
];

pub(super) fn all(kind: CheckerKind) -> &'static [Usual] {
    match kind {
        CheckerKind::Server => SERVERS,
        CheckerKind::Formatter => FORMATTERS,
    }
}

impl Usual {
    /// The first of `folders` that has its most telling sign.
    pub fn folder_in(&self, folders: &[&Path]) -> Option<PathBuf> {
        self.signs.split(' ').find_map(|sign| {
            let has_sign = |folder: &&&Path| match sign.split_once(':') {
                Some((name, wanted)) => read(&folder.join(name)).contains(wanted),
                None => folder.join(sign).exists(),
            };
            folders.iter().find(has_sign).map(PathBuf::from)
        })
    }
}

fn read(path: &Path) -> String {
    if path.is_file() { text_file::read(path).unwrap_or_default() } else { String::new() }
}

/// The edition of the Rust package around a file. Only cargo would otherwise tell rustfmt.
pub(super) fn rust_edition(folders: &[&Path]) -> String {
    let edition_in = |folder: &&Path| {
        let manifest: toml::Table = read(&folder.join("Cargo.toml")).parse().ok()?;
        let of = |table: &toml::Table| Some(table.get("package")?.get("edition")?.as_str()?.into());
        of(&manifest).or_else(|| of(manifest.get("workspace")?.as_table()?))
    };
    folders.iter().find_map(edition_in).unwrap_or("2021".into())
}

/// The protocol's name for the language of the files with an extension.
pub(super) fn language(extension: &str) -> &str {
    match extension {
        "py" | "pyi" => "python",
        "ts" | "mts" | "cts" => "typescript",
        "tsx" => "typescriptreact",
        "js" | "mjs" | "cjs" => "javascript",
        "jsx" => "javascriptreact",
        "rs" => "rust",
        "h" => "c",
        "cc" | "cxx" | "hh" | "hpp" | "hxx" => "cpp",
        "cs" => "csharp",
        "ex" | "exs" => "elixir",
        "hs" => "haskell",
        "kt" | "kts" => "kotlin",
        "md" => "markdown",
        "ml" | "mli" => "ocaml",
        "rb" => "ruby",
        "sh" | "bash" => "shellscript",
        "tf" => "terraform",
        "yml" => "yaml",
        same => same,
    }
}
