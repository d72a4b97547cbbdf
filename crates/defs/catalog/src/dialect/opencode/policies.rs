//! OpenCode 2's `policies`, which only ever tighten what its permissions allow.

use serde_json::Value;

use crate::Origin;
use crate::app_rules::AppTest;
use crate::fields::Fields;
use crate::loader::Loader;
use crate::permission::{Limit, Pattern, Rule, Verdict, permission_key};

/// Applies the statements of one file, of which the last that matches decides.
pub(super) fn read(loader: &mut Loader, origin: &Origin, settings: &Fields) {
    let lists = ["experimental.policies", "policies"].map(|key| settings.at(key));
    let statements = lists.into_iter().flatten().filter_map(Value::as_array).flatten();
    let mut limit = Limit::new(origin);
    let mut apps = Vec::new();
    for (rank, statement) in (0..).zip(statements.map(Fields::of)) {
        let action = statement.text("action").unwrap_or_default();
        let resource = statement.text("resource").unwrap_or("*".into());
        let allows = statement.text("effect").as_deref() == Some("allow");
        let verdict = if allows { Verdict::Allow } else { Verdict::Deny };
        let written = format!("{action} {resource}");
        let (kind, subject) = resource.split_once(':').unwrap_or((&resource, "*"));
        let mut add = |key: &str, subject: &str| {
            let pattern = Pattern::from_opencode(subject, verdict, loader.places);
            limit.add_ranked(rank, Rule::new(key, pattern, verdict, &written));
        };
        // `permission` and the prefixes of `integration.use` are older spellings.
        match (action.as_str(), kind) {
            ("tool.use" | "permission", _) => add(&permission_key(kind), subject),
            ("skill.use", _) => add("skill", &resource),
            ("integration.use", "skill") => add("skill", subject),
            ("mcp.use", _) => apps.push((resource.clone(), allows)),
            ("integration.use", "mcp") => apps.push((subject.into(), allows)),
            ("websearch.use", "*") => add("websearch", "*"),
            // Any other resource is one of OpenCode's own search services.
            ("websearch.use", _) => {}
            _ if allows => {}
            _ => {
                let message = format!("gremio cannot enforce the policy `deny {written}`");
                loader.report_unenforced(&origin.path, &action, message);
            }
        }
    }
    loader.add_limit(limit);
    if !apps.is_empty() {
        loader.add_app_rule(origin, "mcp.use", AppTest::InOrder(apps));
    }
    loader.report_unenforced_keys(origin, settings, ["enabled_providers", "disabled_providers"]);
}
