//! The tools that need nothing but the thread, its devices and the catalog.

mod device;
mod skill;
mod task;
mod todo;

use std::sync::Arc;

use crate::Tool;

pub(crate) fn all() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(todo::Todo),
        Arc::new(task::Task),
        Arc::new(skill::Load),
        Arc::new(skill::Search),
        Arc::new(device::Read),
        Arc::new(device::Write),
    ]
}
