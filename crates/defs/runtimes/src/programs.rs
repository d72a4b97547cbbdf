//! Finds programs, and knows how to install the missing ones.

use std::path::{Path, PathBuf};

use gremio_catalog::{Places, resolve};
use gremio_sys::programs;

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

/// The machine's own programs: those on `PATH`, but for any that the project supplies.
pub struct Programs {
    folders: Vec<PathBuf>,
    bun: Option<String>,
}

impl Programs {
    /// `bun` is the setting that names another Bun.
    pub fn new(places: &Places, bun: Option<&str>) -> Self {
        // A project that holds the home folder does not supply the programs installed there.
        let holds_home = places.home.starts_with(&places.root);
        let is_projects = |folder: &Path| !holds_home && places.is_in_project(&resolve(folder));
        let on_path = programs::folders(places.variable("PATH"));
        let bun = bun.map(|written| {
            if written.contains('/') {
                places.absolute(written, &places.root).display().to_string()
            } else {
                written.into()
            }
        });
        Self { folders: on_path.filter(|folder| !is_projects(folder)).collect(), bun }
    }

    /// The path of a program, if the machine has it.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        match &self.bun {
            Some(bun) if name == "bun" => programs::find_in(bun, &self.folders),
            _ => programs::find_in(name, &self.folders),
        }
    }

    /// The path of the machine's Python.
    pub fn python(&self) -> Option<PathBuf> {
        self.find("python3").or_else(|| self.find("python"))
    }

    /// A value for `PATH` that finds only these.
    pub fn path(&self) -> String {
        self.folders.iter().map(|folder| folder.to_string_lossy()).collect::<Vec<_>>().join(":")
    }
}
