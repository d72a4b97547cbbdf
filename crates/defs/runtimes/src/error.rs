//! Why a script cannot be started.

use gremio_catalog::{Places, Problem};

use crate::how_to_install;

/// Why a script cannot be started, or its environment cannot be built.
#[derive(Debug, thiserror::Error)]
pub enum RuntimeError {
    /// A file that declares its packages is malformed.
    #[error("{file}:{line}: {message}")]
    InvalidDeclaration { file: String, line: usize, message: String },
    /// A package that the command line names is malformed.
    #[error(transparent)]
    InvalidRequirement(#[from] InvalidRequirement),
    /// An interpreter or an installer is not on this machine.
    #[error("`{program}` is not on PATH; {}", advice_on_missing(program))]
    MissingProgram { program: String },
}

fn advice_on_missing(program: &str) -> String {
    how_to_install(program).unwrap_or("install it".into())
}

impl RuntimeError {
    pub(crate) fn missing(program: &str) -> Self {
        Self::MissingProgram { program: program.into() }
    }

    pub(crate) fn in_file(problem: Problem, places: &Places) -> Self {
        let Problem { path, line, message, .. } = problem;
        Self::InvalidDeclaration { file: places.show(&path), line, message }
    }
}

/// Why a text cannot be used as a Python requirement.
#[derive(Debug, thiserror::Error)]
pub enum InvalidRequirement {
    #[error("`{0}` is a local package; import it by its path, and list its own dependencies here")]
    Local(String),
    #[error("`{0}` is no requirement; write a name and a range, as in `six>=1.16`")]
    Malformed(String),
}
