//! Tells placeholders, such as `your-token-here` or `${TOKEN}`, from real secrets.

use super::contains;

/// Parts of the tokens that issuers print in their documentation, or build into emulators.
const DOCUMENTED: &[&str] = &[
    "16C7e42F292c6912",
    "1B4a2e77838347a7",
    "4eC39HqLyjWDarjt",
    "Eby8vdM02xNOcqFl",
    "C2y6yDjf5/R+ob0N",
    "HdqTcvCH1vGWJxfS",
    "DaGmWKa4JsXZ-HjG",
    "k4NjIyNDgzNDcxOT",
    "ngeVfQFYQlKU0ufo",
    "MfKQ9r8GKYqrTwjU",
    "bAqhcVzrhy5cRHkO",
    "57dce771-afad-4c",
    "LJCYR7SRzPkj9_BG",
    "q6TGTJyvoIz7LDtX",
    "G3DFPBEJYMODIDAE",
    "ULUhR6rJLxYbyzyr",
    "0e6f44a47a05f1da",
    "tVOnTh14Piza2BfT",
    "abcDEF1CNTRL-091",
    "iNValIdinValiDin",
];

const PLACEHOLDER_WORDS: &[&str] = &[
    "example",
    "xxxxx",
    "your",
    "placeholder",
    "dummy",
    "fake",
    "sample",
    "redacted",
    "changeme",
    "replace",
    "insert",
    "notreal",
    "invalid",
];

/// Words that ask the reader to supply the value.
const REQUESTS: &[&str] = &[
    "change", "your", "todo", "fixme", "tbd", "here", "enter", "put", "fill", "set", "unset",
    "not", "unused", "required", "insecure", "unsafe", "generate", "random", "some", "xxx", "xxxx",
    "mock",
];

/// A value that has only these words protects nothing: it is a default, or describes the setting.
const DEFAULTS: &[&str] = &[
    "a",
    "my",
    "the",
    "very",
    "super",
    "top",
    "long",
    "strong",
    "secure",
    "secret",
    "password",
    "passwd",
    "pass",
    "pwd",
    "key",
    "token",
    "api",
    "app",
    "jwt",
    "db",
    "database",
    "access",
    "client",
    "auth",
    "session",
    "string",
    "value",
    "user",
    "username",
    "admin",
    "root",
    "guest",
    "default",
    "test",
    "testing",
    "dev",
    "development",
    "local",
    "demo",
    "postgres",
    "postgresql",
    "mysql",
    "mariadb",
    "mongo",
    "redis",
    "rabbitmq",
    "minio",
    "docker",
    "elastic",
    "true",
    "false",
    "none",
    "null",
    "nil",
    "undefined",
    "empty",
    "disabled",
    "enabled",
    "foo",
    "bar",
    "baz",
];

/// How references to a secret, and encrypted values, begin.
const REFERENCES: &[&str] = &[
    "encrypted:",
    "enc[",
    "enc(",
    "enc:",
    "op://",
    "vault:",
    "ref+",
    "arn:",
    "ssm:",
    "sm://",
    "secret://",
    "file:",
    "env:",
    "env(",
    "@microsoft.keyvault",
    "/run/",
    "/etc/",
    "/path/",
    "/var/",
    "/home/",
    "./",
    "../",
    "~/",
];

/// What templates put around a name. A generated password may well begin with one of these.
const BRACKETS: &[(&str, &str)] = &[
    ("<", ">"),
    ("{", "}"),
    ("[", "]"),
    ("%", "%"),
    ("`", "`"),
    ("#{", "}"),
    ("__", "__"),
];

/// Whether the part of a token after its prefix looks like an example that a person made up.
pub fn is_made_up_token(body: &[u8]) -> bool {
    let parts = || body.split(|byte| !byte.is_ascii_alphanumeric());
    let longest = parts().max_by_key(|part| part.len()).unwrap_or(body);
    let is_word = |part: &[u8]| {
        let is_all = |is: fn(&u8) -> bool| part.iter().skip(1).all(is);
        is_all(u8::is_ascii_lowercase)
            || is_all(u8::is_ascii_uppercase)
            || is_all(u8::is_ascii_digit)
    };
    let lower_case = body.iter().filter(|byte| byte.is_ascii_lowercase()).count();
    DOCUMENTED.iter().any(|part| contains(body, part))
        || has_placeholder_word(body)
        || longest.len() >= 10 && is_predictable(longest)
        || longest.len() >= 20 && is_camel_case(longest)
        || parts().count() > 1 && parts().all(is_word)
        || !body.iter().any(u8::is_ascii_digit) && lower_case * 100 > body.len() * 85
}

fn is_camel_case(text: &[u8]) -> bool {
    let mut words = text.split(u8::is_ascii_uppercase).skip(1).peekable();
    words.peek().is_some()
        && text.iter().all(u8::is_ascii_alphabetic)
        && words.all(|rest| rest.len() >= 2)
}

/// Whether the text contains a word such as `example`. In mixed case, as in `yOuR`, the letters are
/// taken to be random.
pub fn has_placeholder_word(text: &[u8]) -> bool {
    let lower = text.to_ascii_lowercase();
    PLACEHOLDER_WORDS.iter().any(|word| {
        memchr::memmem::find_iter(&lower, word.as_bytes()).any(|at| {
            let written = &text[at..at + word.len()];
            written[1..] == word.as_bytes()[1..] || written.iter().all(u8::is_ascii_uppercase)
        })
    })
}

/// Whether most characters repeat earlier ones or continue a sequence, as in `aaaa` or `abc123`.
fn is_predictable(text: &[u8]) -> bool {
    let text = text[..text.len().min(64)].to_ascii_lowercase();
    let follows = |at: usize| {
        text[at].wrapping_sub(text[at - 1]) <= 1
            || at >= 2 && text[at].wrapping_sub(text[at - 2]) == 1
            || at >= 2 && text[..at].windows(3).any(|seen| *seen == text[at - 2..=at])
    };
    (1..text.len()).filter(|at| follows(*at)).count() * 100 >= text.len() * 65
}

/// Whether the value of a setting that is named like a secret is only a placeholder.
pub fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
            || name
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
    });
    let words = || {
        lower
            .split(|c: char| !c.is_ascii_alphabetic())
            .filter(|word| !word.is_empty())
    };
    let is_chosen = !is_generated(value);
    value.len() < 6
        || is_variable
        || BRACKETS.iter().any(|(open, close)| value.starts_with(open) && value.ends_with(close))
        || ["${", "$(", "{{", "...", "…", "***", "changeme", "changeit", "changethis", "change_me", "change-me"].iter().any(|part| lower.contains(part))
        || REFERENCES.iter().any(|start| lower.starts_with(start))
        || DOCUMENTED.iter().any(|part| value.contains(part))
        // The instructions of container images set the password `example`, so it is really in use.
        || has_placeholder_word(value.as_bytes()) && lower != "example"
        || is_predictable(value.as_bytes())
        || is_chosen && words().any(|word| REQUESTS.contains(&word))
        || is_chosen && words().next().is_some() && words().all(is_made_of_defaults)
}

fn is_made_of_defaults(word: &str) -> bool {
    let mut rests = DEFAULTS.iter().filter_map(|start| word.strip_prefix(start));
    word.is_empty() || word.len() <= 32 && rests.any(is_made_of_defaults)
}

/// Whether a value changes between letters, capitals and digits more often than words do.
pub fn is_generated(value: &str) -> bool {
    let changes = value.as_bytes().windows(2).filter(|pair| {
        let (one, next) = (pair[0], pair[1]);
        one.is_ascii_alphanumeric()
            && next.is_ascii_alphanumeric()
            && (one.is_ascii_digit() != next.is_ascii_digit()
                || one.is_ascii_lowercase() && next.is_ascii_uppercase())
    });
    let changes = changes.count();
    value.len() >= 12 && changes >= 3 && changes * 7 >= value.len()
}
