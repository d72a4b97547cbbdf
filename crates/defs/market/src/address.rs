//! Addresses in the forms that are compared, shown and stored.

use percent_encoding::percent_decode_str;

/// The address with no scheme, user, query or usual port, in lower case.
pub(crate) fn identity(address: &str) -> String {
    let after_scheme = address.split_once("://").map(|(_, rest)| rest);
    let rest = after_scheme.unwrap_or(address).split('?').next().unwrap_or_default();
    // Git also takes the form of `scp`: `user@host:path`.
    let first_part = rest.split('/').next().unwrap_or_default();
    let is_scp = after_scheme.is_none() && first_part.contains(':');
    let (authority, path) = rest.split_once(if is_scp { ':' } else { '/' }).unwrap_or((rest, ""));
    let host = authority.rsplit('@').next().unwrap_or(authority);
    let host =
        [":443", ":80", ":22"].iter().find_map(|port| host.strip_suffix(port)).unwrap_or(host);
    let path = percent_decode_str(path).decode_utf8_lossy();
    let mut parts = vec![host.trim_end_matches('.').trim_start_matches("www.")];
    for part in path.split('/') {
        match part {
            "" | "." => {}
            // The host always stays.
            ".." => parts.truncate((parts.len() - 1).max(1)),
            _ => parts.push(part),
        }
    }
    parts.join("/").to_lowercase()
}

/// The address without its password. Over HTTP the user name goes too, as it is often a token.
pub(crate) fn without_password(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://") else { return address.into() };
    let authority = rest.split('/').next().unwrap_or_default();
    match authority.rsplit_once('@') {
        Some((user, _)) if scheme != "ssh" || user.contains(':') => {
            format!("{scheme}://{}", &rest[user.len() + 1..])
        }
        _ => address.into(),
    }
}
