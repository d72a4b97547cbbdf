//! Credentials in files that are sent to models and shared.

use crate::finding::Flag;
use crate::secrets;

pub(super) fn check(text: &str, flags: &mut Vec<Flag>) {
    for span in secrets::find(text) {
        flags.push(Flag::new("secret", span, secrets::ADVICE));
    }
}
