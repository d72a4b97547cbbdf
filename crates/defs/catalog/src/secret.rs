//! Tells secrets from ordinary settings, by a variable's name and by the form of a value.

use std::ops::Range;
use std::path::Path;

/// How every mask starts. Text that holds one has been masked already.
pub const MASK_START: &str = "[redacted";

/// A name is a secret's if one of its words is among these.
const SECRET_WORDS: &str = "KEY PASS PASSWD PWD PW PAT AUTH AUTHORIZATION CREDENTIAL CREDENTIALS \
    CREDS SECRETS DSN COOKIE SALT JWT WEBHOOK CLAVE CONTRASENA SECRETO";
/// These words make a name a secret's even at the end of a longer word, as in `PGPASSWORD`.
const SECRET_ENDINGS: &str = "TOKEN SECRET PASSWORD PASSPHRASE PASSWD APIKEY ACCESSKEY \
    SECRETKEY SSHPASS DBPASS DBPWD";
/// A name that ends in one of these says something about a secret, as `TOKEN_TTL` does.
const DESCRIBING_WORDS: &str = "FILE PATH DIR HOME URL URI ENDPOINT HOST DOMAIN PORT NAME TYPE ID \
    USER USERNAME TTL EXPIRY EXPIRATION IN TIMEOUT LENGTH SIZE LIMIT ENABLED MODE METHOD PROVIDER \
    ALGORITHM ISSUER AUDIENCE PREFIX REGION VERSION HELPER STORE SOCK PROXY";
/// Secrets whose names the words above would miss.
const SECRET_PREFIXES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "BW_SESSION", "OP_SESSION_"];
/// How well-known services start their tokens.
const TOKEN_PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- sk- sk_live_ sk_test_ \
    rk_live_ whsec_ xoxb- xoxp- xapp- AKIA ASIA AIza npm_ hf_ pypi- dckr_pat_ SG. hvs. eyJ";
const SHORTEST_TOKEN: usize = 20;

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// Whether a variable of this name usually holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    if SECRET_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        return true;
    }
    // Git reads settings from numbered variables, and stops if one of them is missing.
    if name == "PWD" || name.starts_with("GIT_CONFIG_") || is_public_name(&name) {
        return false;
    }
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let describes = words.last().is_some_and(|word| is_among(DESCRIBING_WORDS, word));
    if describes && !name.ends_with("WEBHOOK_URL") {
        return false;
    }
    words.iter().any(|word| {
        is_among(SECRET_WORDS, word)
            || SECRET_ENDINGS.split_whitespace().any(|ending| word.ends_with(ending))
    })
}

/// Front-end frameworks put variables of such names in the pages that they serve.
pub fn is_public_name(name: &str) -> bool {
    name.split('_').any(|word| word == "PUBLIC" || word == "PUBLISHABLE")
}

/// Whether a value has the form of a well-known service's token, or of a private key.
pub fn is_token(value: &str) -> bool {
    if value.contains("PRIVATE KEY-----") {
        return true;
    }
    value.len() >= SHORTEST_TOKEN
        && !value.contains(char::is_whitespace)
        && TOKEN_PREFIXES.split_whitespace().any(|prefix| value.starts_with(prefix))
}

/// Whether the whole of a variable's value is a secret. A switch or a file's path is none,
/// whatever its name.
pub fn is_secret(name: &str, value: &str) -> bool {
    if is_token(value) {
        return !is_public_name(name);
    }
    // The value may be a connection string, such as `Server=db;Password=…`.
    let is_password = |part: &str| {
        part.split_once('=').is_some_and(|(key, value)| {
            !value.is_empty() && is_among("password pwd", &key.trim().to_lowercase())
        })
    };
    if value.contains(';') && value.split(';').any(is_password) {
        return true;
    }
    if value.is_empty() || !is_secret_name(name) {
        return false;
    }
    let is_switch = is_among("0 1 true false yes no on off none null", &value.to_lowercase());
    let is_path = value.starts_with('/') && Path::new(value).exists();
    !is_switch && !is_path
}

/// Whether a text stands for a value without being one, as `${PASSWORD}` and `<password>` do.
pub fn is_placeholder(text: &str) -> bool {
    let is_format = text.len() == 2 && text.starts_with('%');
    text.is_empty()
        || is_format
        || text.starts_with(['$', '{', '<', '[', '(', '\\'])
        || text.contains(['{', '}'])
        || text.starts_with("%(")
        || text.chars().all(|c| "*xX.…".contains(c))
        || is_among("password passwd pass pwd token", &text.to_lowercase())
}

/// Where the URLs in `text` hold passwords: before the host, or as a `password` parameter.
pub fn url_passwords(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut url_end = 0;
    for (position, separator) in text.match_indices("://") {
        let start = position + separator.len();
        // URLs can nest. Each stretch of text is measured once, so that the time stays linear.
        if start > url_end {
            let ends_url = |c: char| c.is_whitespace() || "\"'`<>".contains(c);
            url_end = text[start..].find(ends_url).map_or(text.len(), |length| start + length);
            found.extend(password_parameters(text, start..url_end));
        }
        found.extend(password_before_host(&text[start..url_end], start));
    }
    found.sort_by_key(|range| range.start);
    found
}

/// `rest` is what follows `://`, and `offset` is where it starts.
fn password_before_host(rest: &str, offset: usize) -> Option<Range<usize>> {
    let authority = rest.split('/').next()?;
    let (account, _host) = authority.rsplit_once('@')?;
    if account.contains(MASK_START) {
        return None;
    }
    let (user, password) = account.split_once(':').unwrap_or((account, ""));
    if is_token(user) {
        return Some(offset..offset + user.len());
    }
    // In `host:8080?to=a@b.example`, what follows the colon is a port and a query.
    let is_port = password.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['?', ',']);
    if is_port || user.contains(['?', '#', ',']) || password == user || is_placeholder(password) {
        return None;
    }
    Some(offset + user.len() + 1..offset + account.len())
}

fn password_parameters(text: &str, url: Range<usize>) -> Vec<Range<usize>> {
    const NAME: &str = "password=";
    let mut found = Vec::new();
    let mut start = url.start;
    for parameter in text[url].split(['?', '&', ';']) {
        let is_password =
            parameter.get(..NAME.len()).is_some_and(|name| name.eq_ignore_ascii_case(NAME));
        if is_password && !is_placeholder(&parameter[NAME.len()..]) {
            found.push(start + NAME.len()..start + parameter.len());
        }
        start += parameter.len() + 1;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_secrets_are_told_from_names_of_settings() {
        let secrets = "GITHUB_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID PGPASSWORD MYSQL_PWD \
            npm_config__authToken STRIPE_KEY DB_PASS SLACK_WEBHOOK_URL SENTRY_DSN SECRET_KEY_BASE";
        for name in secrets.split_whitespace() {
            assert!(is_secret_name(name), "{name}");
        }
        let settings = "PWD OLDPWD PATH GIT_AUTHOR_NAME XAUTHORITY GIT_CONFIG_KEY_0 MAX_TOKENS \
            TOKENIZERS_PARALLELISM TOKEN_URL KEYBOARD SSH_ASKPASS NEXT_PUBLIC_API_KEY \
            JWT_EXPIRES_IN";
        for name in settings.split_whitespace() {
            assert!(!is_secret_name(name), "{name}");
        }
        assert!(is_secret("ANYTHING", "ghp_0123456789abcdefghij"));
        assert!(!is_secret("USE_AUTH", "true"));
        assert!(!is_secret("SIGNING_KEY", "/"));
    }

    #[test]
    fn passwords_are_found_in_urls_and_placeholders_are_not() {
        let passwords = |text: &'static str| -> Vec<&str> {
            url_passwords(text).into_iter().map(|range| &text[range]).collect()
        };
        assert_eq!(passwords("a postgres://app:p@ss:1@db/x redis://:año@c"), ["p@ss:1", "año"]);
        assert_eq!(passwords("jdbc:mysql://db/x?user=a&Password=one&ssl=1"), ["one"]);
        assert_eq!(
            passwords("https://ghp_0123456789abcdefghij@host"),
            ["ghp_0123456789abcdefghij"]
        );
        assert_eq!(passwords("http://proxy/?to=ftp://a:inner@b"), ["inner"]);
        for text in [
            "postgres://app:${PASSWORD}@db",
            "postgres://postgres:postgres@db",
            "https://user:password@host",
            "https://host:8080/a@b",
            "https://host:8080?to=a@b",
            "ssh://git@host:22/x",
            "https://app:[redacted:password]@db",
            "://",
        ] {
            assert!(passwords(text).is_empty(), "{text}");
        }
    }
}
