//! How much help a model needs, going by its number of parameters.

/// A class of models, by what they can be trusted to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ModelSize {
    /// It can answer a question, but cannot be trusted with changes.
    Tiny,
    /// It can write a file, but cannot choose a skill or find its way around a project.
    Small,
    /// It needs no help. A model whose size is unknown counts as large.
    Large,
}

impl ModelSize {
    /// The class of a model with this many parameters.
    pub fn of(parameters: u64) -> Self {
        match parameters {
            // Models that are sold as 1B have from 0.9998 to 1.24 billion.
            ..950_000_000 => Self::Tiny,
            950_000_000..5_000_000_000 => Self::Small,
            _ => Self::Large,
        }
    }
}
