//! A `base_url`, together with what says whose it is.

use std::collections::BTreeMap;

use super::Settings;

/// A `base_url`, and where it was set.
#[derive(Clone, Debug)]
pub struct Address {
    pub url: String,
    /// The model that was set beside it: in the same file, or in a variable as well.
    pub model: Option<String>,
    /// The file that sets it, as it is shown. There is none for the variable.
    pub file: Option<String>,
}

impl Settings {
    /// The `base_url` that was just set. `names` are those that `model` may be one of.
    pub(super) fn address(
        &self,
        file: Option<String>,
        model: Option<&str>,
        names: &BTreeMap<String, String>,
    ) -> Option<Address> {
        let url = self.base_url.clone().filter(|url| !url.is_empty())?;
        let meant = |model: &str| names.get(&model.to_lowercase()).cloned().unwrap_or(model.into());
        Some(Address { url, model: model.map(str::trim).map(meant), file })
    }
}
