//! A `base_url`, together with what says whose it is.

use std::collections::BTreeMap;

use super::Settings;

#[derive(Clone, Debug)]
pub struct Address {
    pub url: String,
    /// The model that was set beside it: in the same file, or in a variable as well.
    pub model: Option<String>,
    /// As it is shown. `None` for the variable.
    pub file: Option<String>,
}

impl Settings {
    /// Notes the `base_url` that was just set. `names` are those that `model` may be one of.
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
