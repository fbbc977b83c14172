//! Finds credentials in files that tools write, such as Terraform state, Docker logins and
//! kubeconfigs. These files are recognised by their structure.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memchr_iter;

use super::placeholders::{is_generated, is_placeholder};
use super::settings::{is_secret, secret_match};
use super::{SecretMatch, contains};

/// Only files with these extensions are searched, because source code and manuals often quote such
/// documents.
const DATA_EXTENSIONS: &[&str] = &[
    "",
    "json",
    "yaml",
    "yml",
    "conf",
    "config",
    "cfg",
    "txt",
    "bak",
    "backup",
    "tfstate",
    "dockercfg",
    "dockerconfigjson",
];
const LONGEST_NAME: usize = 64;
const LONGEST_VALUE: usize = 16 << 10;

/// `name: value` in YAML, or `"name": "value"` in JSON.
struct SecretField<'a> {
    at: usize,
    end: usize,
    name: &'a str,
    value: &'a str,
}

/// Returns each secret with the offset at which its value ends.
pub fn search(path: &str, name: &str, text: &[u8]) -> Vec<(SecretMatch, usize)> {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if extension == "key" {
        return Vec::from_iter(rails_key(path, name, text));
    }
    if !DATA_EXTENSIONS.contains(&extension) && !name.contains("kubeconfig") {
        return Vec::new();
    }
    let all = |issuer, is_one: fn(&SecretField<'_>) -> bool| {
        Vec::from_iter(
            fields(text)
                .filter(is_one)
                .map(|field| field.secret_match(issuer)),
        )
    };
    let is_config = |field: SecretField<'_>| field.name == "kind" && field.value == "Config";
    if name.contains(".tfstate")
        || contains(text, "\"terraform_version\"") && contains(text, "\"lineage\"")
    {
        terraform_secrets(text)
    } else if name == ".dockercfg" || contains(text, "\"auths\"") {
        all("Docker login", is_docker_login)
    } else if contains(text, "clusters") && contains(text, "users") && fields(text).any(is_config) {
        all("kubeconfig", is_cluster_login)
    } else {
        Vec::new()
    }
}

fn rails_key(path: &str, name: &str, text: &[u8]) -> Option<(SecretMatch, usize)> {
    let key = str::from_utf8(text.trim_ascii()).ok()?;
    let is_in_place = name == "master.key" || path.contains("config/credentials/");
    let is_key = key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_in_place && is_key && !is_placeholder(key))
        .then(|| (secret_match(0, "Rails master key", key), text.len()))
}

fn is_docker_login(field: &SecretField<'_>) -> bool {
    match field.name {
        "auth" => {
            let login = STANDARD.decode(field.value).unwrap_or_default();
            let login = String::from_utf8_lossy(&login);
            login
                .split_once(':')
                .is_some_and(|(_, password)| !is_placeholder(password))
        }
        "password" | "identitytoken" | "registrytoken" => !is_placeholder(field.value),
        _ => false,
    }
}

fn is_cluster_login(field: &SecretField<'_>) -> bool {
    let is_one = match field.name {
        "token" | "client-key-data" | "id-token" | "refresh-token" | "access-token"
        | "client-secret" => is_generated(field.value),
        name => name == "password",
    };
    is_one && !is_placeholder(field.value)
}

/// Returns one secret for a whole Terraform state. It has the first secret's position, and a
/// fingerprint of them all.
fn terraform_secrets(text: &[u8]) -> Vec<(SecretMatch, usize)> {
    let (mut secrets, mut output, mut result) = (Vec::new(), None, None);
    for field in fields(text) {
        match (field.name, field.value) {
            ("value", _) => output = Some(field),
            ("sensitive", "true") => secrets.extend(output.take()),
            ("type", "random_password") => result = Some(()),
            ("result", _) if result.take().is_some() => secrets.push(field),
            (name, value) if is_secret(name, value) || name.ends_with("connection_string") => {
                secrets.push(field)
            }
            _ => {}
        }
    }
    secrets.retain(|field| !is_placeholder(field.value));
    let values = Vec::from_iter(secrets.iter().map(|field| field.value)).join("\n");
    let first = secrets.first();
    Vec::from_iter(first.map(|field| {
        (
            secret_match(field.at, "Terraform state", &values),
            field.end,
        )
    }))
}

impl SecretField<'_> {
    fn secret_match(&self, issuer: &'static str) -> (SecretMatch, usize) {
        (secret_match(self.at, issuer, self.value), self.end)
    }
}

/// The `name: value` pairs of a file. No parser is used, so that secrets are found even in a file
/// with a syntax error.
fn fields(text: &[u8]) -> impl Iterator<Item = SecretField<'_>> {
    memchr_iter(b':', text).filter_map(|colon| {
        let before = text[..colon].trim_ascii_end();
        let before = before.strip_suffix(b"\"").unwrap_or(before);
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        let length = before
            .iter()
            .rev()
            .take(LONGEST_NAME)
            .take_while(is_in_name)
            .count();
        let blanks = text[colon + 1..]
            .iter()
            .take_while(|byte| b" \t".contains(byte));
        let start = colon + 1 + blanks.count();
        let (at, ends): (_, &[u8]) = match text.get(start).filter(|_| length > 0)? {
            b'"' => (start + 1, b"\"\n"),
            b'\'' => (start + 1, b"'\n"),
            _ => (start, b" ,:}\r\n"),
        };
        let end = at
            + text[at..]
                .iter()
                .take(LONGEST_VALUE)
                .take_while(|byte| !ends.contains(byte))
                .count();
        Some(SecretField {
            at,
            end,
            name: str::from_utf8(&before[before.len() - length..]).ok()?,
            value: str::from_utf8(&text[at..end]).ok()?,
        })
    })
}
