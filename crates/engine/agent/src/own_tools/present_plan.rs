//! `present_plan`: the model's only way from plan mode to building, which a person must open.

use std::sync::Arc;

use gremio_catalog::permission::Action;
use gremio_llm::ToolSpec;
use gremio_sys::text;

use crate::asking::{Asker, Ending};
use crate::{
    Answer, Arguments, Choice, EventKind, Plan, Question, Tool, ToolContext, ToolError, ToolOutput,
    spec,
};

const NOT_PLANNING: &str = "You have no plan mode to leave, and your limits stay as they are. If \
    you may not do the work, give the plan as your answer.";
const NOBODY: &str = "Nobody can approve it here, so it is your answer, and nothing is built.";
const APPROVED: &str = "The user approved the plan. Carry it out now.";
const NOT_APPROVED: &str = "The user did not approve the plan, and you are still in plan mode.";

pub(crate) struct PresentPlan {
    pub asker: Arc<Asker>,
}

impl Tool for PresentPlan {
    fn name(&self) -> &str {
        "present_plan"
    }

    fn spec(&self) -> ToolSpec {
        let description = "Show the user your whole plan, in Markdown. If they approve, you leave \
            plan mode and build it. Call it when the plan is ready, and whenever they tell you, in \
            any words or language, to go ahead: nothing else starts the work.";
        spec(self.name(), description, &[("plan", "string")])
    }

    fn is_useful(&self, _: &ToolContext) -> bool {
        self.asker.builder().is_some()
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        _: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let text = arguments.text(&["plan"])?.trim().to_string();
        if text.is_empty() {
            return Err("the `plan` is empty".into());
        }
        let summary = text::one_line(text.trim_start_matches('#'), 80);
        let plan = Plan::new(summary, vec![Action::whole(self.name())], self.present(text));
        Ok(Plan { stops_itself: true, changes_nothing: true, ..plan })
    }
}

impl PresentPlan {
    async fn present(&self, plan: String) -> Result<ToolOutput, ToolError> {
        if !self.asker.is_planning() {
            return Err(NOT_PLANNING.into());
        }
        let Some(builder) = self.asker.builder() else {
            self.asker.end_with(Ending::Plan(plan));
            return Ok(ToolOutput::text(NOBODY));
        };
        if self.asker.approved_builder().is_some() {
            return Err("The user has approved another plan already.".into());
        }
        let choice = |label: &str, description| Choice { label: label.into(), description };
        let question = Question {
            text: "Build this plan?".into(),
            choices: vec![
                choice("Yes", format!("start now, as the agent `{}`", builder.name)),
                choice("Not yet", "stay in plan mode".into()),
            ],
            takes_several: false,
        };
        let answer = self.asker.ask(&[question], Some(plan)).await?.remove(0);
        // A yes with a condition is an amendment, since it is not this plan that was approved.
        if answer == Answer::approval() {
            self.asker.end_with(Ending::Build);
            let mut output = ToolOutput::text(APPROVED);
            output.events.push(EventKind::PlanApproved { agent: builder.name.clone() });
            return Ok(output);
        }
        Ok(ToolOutput::text(match answer.text.trim() {
            "" => format!("{NOT_APPROVED} Stop, and wait for their next message."),
            words => format!("{NOT_APPROVED} Amend it and present it again. They said: {words}"),
        }))
    }
}
