//! Puts the hook into the text of a runtime's settings, and takes it out.

use serde_json::json;

use super::document::{Error, JsonNode, SettingsText};
use super::runtimes::Runtime;
use crate::hook::npm::{SCRIPTS, Scripts};

const NO_SETTINGS: &str = "{}\n";
const COMMAND: &str = "closeout hook agent";
/// An agent runs its hooks in whatever folder it has moved to.
const TOP: &str = "\"$(git rev-parse --show-toplevel)\"";

pub fn command(scripts: Option<&Scripts>) -> String {
    match scripts {
        Some(scripts) => format!("{TOP}{}{COMMAND}", scripts.prefix().trim_start_matches('.')),
        None => COMMAND.to_owned(),
    }
}

fn is_unedited(command: &str) -> bool {
    command.strip_suffix(COMMAND).is_some_and(|start| {
        let folder = start.trim_end_matches(['/', '\'']);
        start.is_empty() || folder.starts_with(TOP) && folder.ends_with(SCRIPTS)
    })
}

/// An event that already calls the hook, with whatever flags, is left alone.
pub fn added(text: &str, runtime: Runtime, command: &str) -> Result<String, Error> {
    let is_blank = text.trim_start_matches('\u{feff}').trim().is_empty();
    let mut document = open(if is_blank { NO_SETTINGS } else { text }, runtime)?;
    if runtime.wants_version() && document.member(&document.root(), "version").is_none() {
        document.append(&document.root(), Some("version"), &json!(1))?;
    }
    for event in runtime.events() {
        let (root, list) = (document.root(), json!([runtime.entry(command)]));
        let Some(hooks) = document.member(&root, "hooks") else {
            document.append(&root, Some("hooks"), &json!({*event: list}))?;
            continue;
        };
        if !document.is_object(&hooks) {
            return Err(Error::Shape("`hooks`".to_owned(), "an object"));
        }
        match document.member(&hooks, event) {
            None => document.append(&hooks, Some(event), &list)?,
            Some(list) if !document.is_list(&list) => {
                return Err(Error::Shape(format!("`hooks.{event}`"), "a list"));
            }
            Some(list) if find(&document, &list, calls_the_hook).is_some() => {}
            Some(list) => document.append(&list, None, &runtime.entry(command))?,
        }
    }
    Ok(document.text)
}

/// `None` when the hooks were all that the file held. A command that was edited stays.
pub fn removed(text: &str, runtime: Runtime) -> Result<Option<String>, Error> {
    let mut document = open(text, runtime)?;
    while let Some((from, item)) = next_to_go(&document) {
        document.remove(&from, &item)?;
    }
    let left: String = document.text.split_whitespace().collect();
    let is_empty = left == "{}" || (runtime.wants_version() && left == r#"{"version":1}"#);
    Ok(Some(document.text).filter(|now| now == text || !is_empty))
}

pub fn calls_the_hook(command: &str) -> bool {
    command.contains("closeout") && command.contains(" hook agent")
}

fn open(text: &str, runtime: Runtime) -> Result<SettingsText, Error> {
    let document = SettingsText::new(text.to_owned(), runtime.allows_comments())?;
    if document.is_object(&document.root()) {
        Ok(document)
    } else {
        Err(Error::Shape("its content".to_owned(), "an object"))
    }
}

/// A container, and its item that goes.
type Slot = (JsonNode, JsonNode);

/// The largest value that holds one of our commands and nothing of the user's.
fn next_to_go(document: &SettingsText) -> Option<Slot> {
    let root = document.root();
    let hooks = document.member(&root, "hooks")?;
    document.items(&hooks).into_iter().find_map(|list| {
        let mut places = find(document, &list, is_unedited)?;
        places.extend([(hooks.clone(), list), (root.clone(), hooks.clone())]);
        let has_more = |(from, _): &Slot| document.items(from).len() > 1;
        let at = places.iter().position(has_more).unwrap_or(places.len() - 1);
        Some(places.swap_remove(at))
    })
}

/// The way from a wanted command out to its event's list.
fn find(
    document: &SettingsText,
    list: &JsonNode,
    is_wanted: fn(&str) -> bool,
) -> Option<Vec<Slot>> {
    let holds_it = |hook: &JsonNode| {
        let command = document.member(hook, "command");
        (command.and_then(|command| document.string(&command))).is_some_and(|text| is_wanted(&text))
    };
    document.items(list).into_iter().find_map(|entry| {
        let mut places = Vec::new();
        if !holds_it(&entry) {
            let group = document.member(&entry, "hooks")?;
            let hook = document.items(&group).into_iter().find(holds_it)?;
            places.push((group, hook));
        }
        places.push((list.clone(), entry));
        Some(places)
    })
}
