//! The loop's own tools. What they can do beyond any other tool, they do through the parts of the
//! turn that they hold.

mod present_plan;
mod question;
mod skill;
mod task;
mod todo;

pub(crate) use present_plan::PresentPlan;
pub(crate) use question::AskQuestion;
pub(crate) use skill::{LoadSkill, SearchSkills};
pub(crate) use task::Task;
pub(crate) use todo::Todo;
