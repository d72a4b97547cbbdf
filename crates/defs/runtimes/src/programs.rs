//! Finds programs, and knows how to install the missing ones.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gremio_catalog::Places;

/// Programs, their Debian package and their Homebrew formula.
const PACKAGED: &[(&str, &str, &str)] = &[
    ("python python3", "python3 python3-venv", "python"),
    ("pip pip3", "python3-pip", "python"),
    ("node npm npx", "nodejs npm", "node"),
    ("git", "git", "git"),
    ("bash", "bash", "bash"),
    ("zsh", "zsh", "zsh"),
    ("jq", "jq", "jq"),
    ("yq", "yq", "yq"),
    ("rg", "ripgrep", "ripgrep"),
    ("gh", "gh", "gh"),
    ("curl", "curl", "curl"),
    ("wget", "wget", "wget"),
    ("make", "make", "make"),
    ("cmake", "cmake", "cmake"),
    ("cc gcc g++", "build-essential", "gcc"),
    ("go", "golang", "go"),
    ("java javac", "default-jdk", "openjdk"),
    ("mvn", "maven", "maven"),
    ("ruby gem", "ruby", "ruby"),
    ("php", "php-cli", "php"),
    ("sqlite3", "sqlite3", "sqlite"),
    ("psql", "postgresql-client", "libpq"),
    ("zip", "zip", "zip"),
    ("unzip", "unzip", "unzip"),
    ("tree", "tree", "tree"),
    ("shellcheck", "shellcheck", "shellcheck"),
    ("pandoc", "pandoc", "pandoc"),
    ("ffmpeg ffprobe", "ffmpeg", "ffmpeg"),
    ("magick convert", "imagemagick", "imagemagick"),
    ("pdftotext pdftoppm pdfimages pdfinfo", "poppler-utils", "poppler"),
    ("qpdf", "qpdf", "qpdf"),
    ("tesseract", "tesseract-ocr", "tesseract"),
    ("dot", "graphviz", "graphviz"),
    ("soffice libreoffice", "libreoffice", "--cask libreoffice"),
];

/// A clause such as "install it with `…`", for the programs that skills commonly call.
pub fn how_to_install(program: &str) -> Option<String> {
    let way = match program {
        "uv" | "uvx" => {
            "`pipx install uv` or `brew install uv` (https://docs.astral.sh/uv/)".into()
        }
        "bun" | "bunx" => "`npm install -g bun` (https://bun.sh)".into(),
        "pnpm" | "yarn" | "tsx" | "deno" => format!("`npm install -g {program}`"),
        "tsc" => "`npm install -g typescript`".into(),
        "pytest" | "ruff" | "black" | "mypy" | "poetry" => format!("`uv tool install {program}`"),
        "cargo" | "rustc" => "rustup (https://rustup.rs)".into(),
        _ => {
            let has = |names: &str| names.split(' ').any(|name| name == program);
            let (_, debian, brew) = PACKAGED.iter().find(|(names, ..)| has(names))?;
            if cfg!(target_os = "macos") {
                format!("`brew install {brew}`")
            } else {
                format!("`apt install {debian}`, or your system's equivalent")
            }
        }
    };
    Some(format!("install it with {way}"))
}

pub(crate) fn missing(program: &str) -> String {
    let fix = how_to_install(program).unwrap_or("install it".into());
    format!("`{program}` is not on PATH; {fix}")
}

pub fn is_program(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Looks in a value of `PATH`. Relative entries are skipped, since they would name files of the project.
pub fn find_on_path(name: &str, search: &str) -> Option<PathBuf> {
    let folders = std::env::split_paths(search).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|path| is_program(path))
}

/// The machine's own programs: those on `PATH`, but for any that the project supplies.
pub struct Programs {
    folders: Vec<PathBuf>,
    bun: Option<String>,
}

impl Programs {
    /// `bun` is the setting that names another Bun.
    pub fn new(places: &Places, bun: Option<&str>) -> Self {
        let is_project = |folder: &Path| {
            let real = gremio_catalog::resolve(folder);
            !places.home.starts_with(&places.root) && places.is_in_project(&real)
        };
        let path = places.variable("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin");
        let folders = std::env::split_paths(path).filter(|it| it.is_absolute() && !is_project(it));
        let bun = bun.map(|it| {
            if it.contains('/') {
                places.absolute(it, &places.root).display().to_string()
            } else {
                it.into()
            }
        });
        Self { folders: folders.collect(), bun }
    }

    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let name = self.bun.as_deref().filter(|_| name == "bun").unwrap_or(name);
        self.folders.iter().map(|folder| folder.join(name)).find(|path| is_program(path))
    }

    pub fn python(&self) -> Option<PathBuf> {
        self.find("python3").or_else(|| self.find("python"))
    }

    /// A value for `PATH` that finds only these.
    pub fn path(&self) -> String {
        self.folders.iter().map(|folder| folder.to_string_lossy()).collect::<Vec<_>>().join(":")
    }
}
