//! Addresses in the forms that are compared, shown and stored.

use percent_encoding::percent_decode_str;

/// With no scheme, user, query or usual port, in lower case.
pub(crate) fn identity(address: &str) -> String {
    let (is_url, rest) = address.split_once("://").map_or((false, address), |it| (true, it.1));
    let rest = rest.split('?').next().unwrap_or_default();
    let is_scp = !is_url && rest.split('/').next().is_some_and(|it| it.contains(':'));
    let (host, path) = rest.split_once(if is_scp { ':' } else { '/' }).unwrap_or((rest, ""));
    let host = host.rsplit('@').next().unwrap_or(host);
    let host = [":443", ":80", ":22"].iter().find_map(|it| host.strip_suffix(it)).unwrap_or(host);
    let path = percent_decode_str(path).decode_utf8_lossy();
    let mut parts = vec![host.trim_end_matches('.').trim_start_matches("www.")];
    for part in path.split('/').filter(|it| !["", "."].contains(it)) {
        match part {
            ".." => parts.truncate((parts.len() - 1).max(1)),
            _ => parts.push(part),
        }
    }
    parts.join("/").to_lowercase()
}

/// Over HTTP, a user name alone is often a token too.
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
