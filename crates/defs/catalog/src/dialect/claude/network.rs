//! Claude Code's lists of where sandboxed commands may connect.

use super::SettingsFile;
use super::restrictions::{is_on, org_sets};
use crate::Scope;
use crate::fields::Fields;
use crate::loader::Loader;
use crate::permission::{Limit, NETWORK, Pattern, Rule, RuleSet, Verdict, split_entry};
use crate::trust::TrustItem;

const ONLY_THE_ORGS: &str = "sandbox.network.allowManagedDomainsOnly";
const ONLY_THE_LISTED: &str = "sandbox.network.strictAllowlist";

/// Adds one file's rules. `files` are all that there are.
pub(super) fn read(loader: &mut Loader, file: &SettingsFile, files: &[SettingsFile]) {
    let SettingsFile { origin, settings } = file;
    let allowed = allowed_by(settings).into_iter();
    let rules = allowed.map(|(key, place)| rule(key, &place, Verdict::Allow, loader));
    loader.add_rules(RuleSet::strictest_of(origin, rules.collect()));

    let mut limit = Limit::new(origin);
    let key = "sandbox.network.deniedDomains";
    limit.deny_sites(key, &settings.texts(key));
    for domain in fetched_domains(settings, "permissions.deny") {
        limit.add_final(
            NETWORK,
            Pattern::host(&domain),
            &format!("deny WebFetch(domain:{domain})"),
        );
    }
    if let Some(lock) = [ONLY_THE_ORGS, ONLY_THE_LISTED].iter().find(|key| is_on(settings, key)) {
        limit.deny_all(NETWORK, lock);
        let only_the_orgs = org_sets(files, ONLY_THE_ORGS);
        for opener in files {
            let allowed = allowed_by(&opener.settings);
            if allowed.is_empty() || (only_the_orgs && opener.origin.scope != Scope::Org) {
                continue;
            }
            let places: Vec<&str> = allowed.iter().map(|(_, place)| place.as_str()).collect();
            let setting = format!("allowedDomains = {places:?}");
            let needed = TrustItem::to_set(&opener.origin, setting, loader.places);
            if opener.origin == *origin || needed.is_none_or(|item| loader.gate.allows(item)) {
                for (key, place) in &allowed {
                    limit.add_ranked(1, rule(key, place, Verdict::Allow, loader));
                }
            }
        }
    }
    loader.add_limit(limit);
}

/// The hosts and sockets that a file allows, each with the key that lists it.
fn allowed_by(settings: &Fields) -> Vec<(&'static str, String)> {
    let mut allowed = Vec::new();
    for key in ["allowedDomains", "allowUnixSockets"] {
        let places = settings.texts(&format!("sandbox.network.{key}"));
        allowed.extend(places.into_iter().map(|place| (key, place)));
    }
    // Someone who does not use the sandbox meant these for fetching only.
    if is_on(settings, "sandbox.enabled") {
        let domains = fetched_domains(settings, "permissions.allow");
        allowed.extend(domains.into_iter().map(|domain| ("allow WebFetch", domain)));
    }
    allowed
}

fn fetched_domains(settings: &Fields, list: &str) -> Vec<String> {
    let domain = |entry: &String| match split_entry(entry) {
        ("WebFetch", specifier) => Some(specifier.strip_prefix("domain:")?.trim().to_owned()),
        _ => None,
    };
    settings.texts(list).iter().filter_map(domain).collect()
}

fn rule(key: &str, place: &str, verdict: Verdict, loader: &Loader) -> Rule {
    let pattern = Pattern::from_opencode(place, verdict, loader.places);
    Rule::new(NETWORK, pattern, verdict, &format!("{key} {place}"))
}
