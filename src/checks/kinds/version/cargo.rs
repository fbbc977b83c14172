//! Reads the version from `Cargo.toml`. A package may inherit it from its workspace.

use super::manifest::{Files, Manifest, VersionOutcome};

const SHARED: &str = "workspace.package.version";

pub fn read(files: &dyn Files, file: &Manifest) -> VersionOutcome {
    let toml = file.toml()?;
    if toml.get("package.version.workspace").is_none() {
        let value = toml.get("package.version").or(toml.get(SHARED));
        return value.map(|value| file.declares_in_toml(value)).transpose();
    }
    let folders: Vec<_> = match toml.text("package.workspace") {
        Some(folder) => vec![folder.to_owned()],
        None => file.ways_up().collect(),
    };
    for folder in folders {
        let Some(root) = file.beside(files, &format!("{folder}/Cargo.toml"))? else {
            continue;
        };
        let toml = root.toml()?;
        match toml.get(SHARED) {
            Some(value) => return root.declares_in_toml(value).map(Some),
            None if toml.get("workspace").is_some() => break,
            None => {}
        }
    }
    Err(file.unreadable("it is inherited, and no workspace sets one"))
}
