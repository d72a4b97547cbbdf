//! Pins the hosts and credentials that artifacts declare, and finds those that are new.

use gremio_catalog::permission::DeclaredAccess;

use super::{Change, Plan};
use crate::files::{Files, name_of};
use crate::{Kind, frontmatter};

/// What an artifact declares, together with the skills inside its folder.
pub(crate) fn declared_in(kind: Kind, files: &Files) -> DeclaredAccess {
    let mut access = DeclaredAccess::default();
    for (path, file) in files.iter() {
        if kind == Kind::Command || name_of(path).eq_ignore_ascii_case(Kind::Skill.main_file()) {
            access.extend(DeclaredAccess::of(&frontmatter::fields(file)));
        }
    }
    access
}

impl Plan {
    /// Makes each entry pin what its files will declare once the plan is applied.
    pub(super) fn pin_access(&mut self) {
        self.changes.iter_mut().for_each(Change::pin_access);
    }

    /// Whether applying it would agree to a host or a credential for the first time.
    pub fn widens_access(&self) -> bool {
        self.changes.iter().any(|change| !change.new_access.is_empty())
    }
}

impl Change {
    fn pin_access(&mut self) {
        let Some(entry) = &mut self.entry else { return };
        let installed = self.local.as_ref().map(|files| declared_in(self.kind, files));
        let installed = installed.unwrap_or_default();
        let written = self.artifact.as_ref().map(|new| declared_in(self.kind, &new.files));
        let declared = written.unwrap_or_else(|| installed.clone());
        // A lock file may come from a colleague, and files may be edited, so neither alone shows
        // that this person has agreed. The `skills` CLI's lock file has no place for pins.
        let agreed = match &self.previous {
            Some(previous) if previous.is_foreign() => installed,
            Some(previous) => installed.shared_with(&previous.access()),
            None => DeclaredAccess::default(),
        };
        self.new_access = declared.without(&agreed);
        if !entry.is_foreign() {
            entry.hosts = declared.hosts;
            entry.credentials = declared.credentials;
        }
    }
}
