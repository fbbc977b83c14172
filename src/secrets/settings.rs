//! Finds secrets in settings files such as `.env` and `.netrc`, where a value's name or position
//! shows that it is a secret.

use super::placeholders::{is_generated, is_placeholder};
use super::{Form, SecretMatch};

/// An environment file with one of these words in its name is a template, a program or encrypted,
/// and is not searched for settings.
const NOT_ENVS: &[&str] = &[
    "example",
    "examples",
    "sample",
    "template",
    "tmpl",
    "tpl",
    "dist",
    "default",
    "defaults",
    "schema",
    "j2",
    "jinja",
    "md",
    "enc",
    "encrypted",
    "gpg",
    "age",
    "vault",
    "js",
    "ts",
    "sops",
];
/// Projects commit environment files with these words in their names on purpose, with values that
/// work only on a developer's machine.
const SHARED_ENVS: &[&str] = &[
    "development",
    "dev",
    "test",
    "tests",
    "testing",
    "ci",
    "e2e",
];
/// The name of a secret setting ends in one of these. Only the end counts, since `TOKEN_EXPIRY` is
/// not a secret.
const SECRET_ENDINGS: &[&str] = &[
    "secret",
    "token",
    "password",
    "passwd",
    "passphrase",
    "_pass",
    "_pwd",
    "apikey",
    "api_key",
    "secret_key",
    "private_key",
    "access_key",
    "master_key",
    "key_base",
];
/// Names with these endings are used for other things too, so their value must also look generated.
const VAGUE_ENDINGS: &[&str] = &["_key", "_auth", "_salt", "_credentials"];
/// Bundlers copy these variables into the code that browsers get.
const BROWSER_PREFIXES: &[&str] = &[
    "vite_",
    "react_app_",
    "vue_app_",
    "gatsby_",
    "storybook_",
    "ng_app_",
];
const PUBLIC_WORDS: &[&str] = &[
    "public",
    "publishable",
    "site_key",
    "sitekey",
    "anon_key",
    "search_key",
    "search_api_key",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Environment,
    SharedEnvironment,
    Settings(&'static str),
    Netrc,
    GitCredentials,
    Pgpass,
}

impl Role {
    pub fn of(path: &str, name: &str) -> Option<Self> {
        let has_part = |parts: &[&str]| {
            name.split(['.', '-', '_'])
                .any(|part| parts.contains(&part))
        };
        let is_env = name.starts_with(".env.") || name.ends_with(".env") || name == ".envrc";
        Some(match name {
            _ if is_env && has_part(NOT_ENVS) => return None,
            _ if is_env && has_part(SHARED_ENVS) => Self::SharedEnvironment,
            _ if is_env => Self::Environment,
            ".npmrc" => Self::Settings("npm"),
            ".pypirc" => Self::Settings("PyPI"),
            "credentials" if path.ends_with(".aws/credentials") => Self::Settings("AWS"),
            ".netrc" | "_netrc" => Self::Netrc,
            ".git-credentials" => Self::GitCredentials,
            ".pgpass" => Self::Pgpass,
            _ => return None,
        })
    }

    fn issuer(self) -> &'static str {
        match self {
            Self::Environment | Self::SharedEnvironment => "environment file",
            Self::Settings(issuer) => issuer,
            Self::Netrc => "netrc",
            Self::GitCredentials => "Git login",
            Self::Pgpass => "PostgreSQL",
        }
    }

    fn secret_on(self, line: &str) -> Option<&str> {
        let secret = match self {
            Self::Netrc => line
                .split_whitespace()
                .skip_while(|word| *word != "password")
                .nth(1),
            Self::GitCredentials => url_password(line),
            Self::Pgpass => line.splitn(5, ':').nth(4),
            _ => assigned_secret(line),
        };
        let is_for_tests = |value: &str| {
            let lower = value.to_ascii_lowercase();
            !is_generated(value)
                && (!value.contains(|c: char| c.is_ascii_digit())
                    || SHARED_ENVS.iter().any(|word| lower.contains(word)))
        };
        secret.filter(|value| {
            !(is_placeholder(value) || self == Self::SharedEnvironment && is_for_tests(value))
        })
    }
}

/// Returns each secret at the offset of its line's start, with the offset of the line's end.
pub fn search(role: Option<Role>, text: &[u8]) -> Vec<(SecretMatch, usize)> {
    let Some(role) = role else { return Vec::new() };
    let (mut found, mut at) = (Vec::new(), 0);
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        let setting = String::from_utf8_lossy(line);
        if let Some(value) = Some(setting.trim())
            .filter(|line| !line.starts_with(['#', ';']))
            .and_then(|line| role.secret_on(line))
        {
            found.push((secret_match(at, role.issuer(), value), at + line.len()));
        }
        at += line.len();
    }
    found
}

pub fn secret_match(at: usize, issuer: &'static str, value: &str) -> SecretMatch {
    let form = if is_generated(value) {
        Form::Credential
    } else {
        Form::Password
    };
    SecretMatch::new(at, issuer, form, value.as_bytes())
}

fn assigned_secret(line: &str) -> Option<&str> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim().to_ascii_lowercase();
    let name = name.strip_prefix("export ").unwrap_or(&name).trim_start();
    let value = match value.trim_start().split_at_checked(1) {
        Some((quote @ ("\"" | "'"), rest)) => rest.split(quote).next()?,
        _ => value.split(" #").next()?.trim(),
    };
    if value.contains("://") {
        return url_password(value);
    }
    // A private key is left to `keys`, because its body may be on the following lines.
    (!value.starts_with("-----") && is_secret(name, value)).then_some(value)
}

/// Whether a setting with this lower-case name and this value is a secret.
pub fn is_secret(name: &str, value: &str) -> bool {
    let ends = |endings: &[&str]| {
        endings
            .iter()
            .any(|ending| name.ends_with(ending) || ending.strip_prefix('_') == Some(name))
    };
    let is_published = is_public(name) && !name.contains("secret") && !name.contains("password")
        || ["pk_", "pk.", "phc_", "sb_publishable_", "AIza", "ssh-"]
            .iter()
            .any(|start| value.starts_with(start));
    let is_file = [".pem", ".key", ".json", ".p8", ".p12", ".txt"]
        .iter()
        .any(|end| value.ends_with(end));
    !is_published
        && !is_file
        && (ends(SECRET_ENDINGS) || ends(VAGUE_ENDINGS) && is_generated(value))
}

pub fn is_public(name: &str) -> bool {
    BROWSER_PREFIXES.iter().any(|start| name.starts_with(start))
        || name.split(['=', ':']).next().is_some_and(|name| {
            !name.contains(' ') && PUBLIC_WORDS.iter().any(|word| name.contains(word))
        })
}

/// The password in a URL. One that a person chose for localhost or for a container's host name does
/// not count.
fn url_password(url: &str) -> Option<&str> {
    let (login, place) = url.split_once("://")?.1.rsplit_once('@')?;
    let (user, password) = login
        .split_once(':')
        .filter(|(user, _)| !user.contains('/'))?;
    let host = place.split([':', '/']).next()?;
    let is_local =
        !host.contains('.') || ["127.0.0.1", "0.0.0.0", "host.docker.internal"].contains(&host);
    (password != user && !password.contains('/') && (!is_local || is_generated(password)))
        .then_some(password)
}
