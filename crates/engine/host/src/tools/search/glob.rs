//! `glob`: the files whose paths match a pattern.

use std::sync::Arc;

use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, spec};
use gremio_llm::ToolSpec;

use super::{Search, start};
use crate::runner::Runner;

pub(in crate::tools) struct Glob(pub Arc<Runner>);

impl Tool for Glob {
    fn name(&self) -> &str {
        "glob"
    }

    fn spec(&self) -> ToolSpec {
        let parameters = [("pattern", "string"), ("no_ignore?", "boolean")];
        spec("glob", "List files by pattern, like src/**/*.rs.", &parameters)
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let pattern = arguments.text(&["pattern", "glob", "glob_pattern"])?;
        // Starting from the pattern's plain folders is quicker, and reaches those that git ignores.
        let base = start(&self.0, arguments, context)?;
        let up_to = |marks: &[char]| pattern.split(marks).next().unwrap_or_default();
        // Web frameworks name folders `[id]`.
        let literal = up_to(&['*', '?', '{'])
            .rsplit_once('/')
            .is_some_and(|(folder, _)| base.join(folder).is_dir());
        let plain = if literal { up_to(&['*', '?', '{']) } else { up_to(&['*', '?', '[', '{']) };
        let (folder, rest) = pattern.split_at(plain.rfind('/').map_or(0, |at| at + 1));
        let start = context.places().absolute(folder, &base);
        let rest = if folder.is_empty() {
            rest.to_string()
        } else {
            format!("./{}", if rest.is_empty() { "**" } else { rest })
        };
        let search = Search::new(start, Some(&rest), arguments, context)?;
        Ok(search.plan("glob", pattern, context, false, |_, shown, lines| lines.push(shown.into())))
    }
}
