//! The loop's own tools. What they can do beyond any other tool, they do through the parts of the
//! turn that they hold.

mod skill;
mod task;
mod todo;

pub(crate) use skill::{LoadSkill, SearchSkills};
pub(crate) use task::Task;
pub(crate) use todo::Todo;
