//! Reads the version from Python's manifests. A dynamic version is followed to the file where it is
//! written. No Python code is run.

use super::manifest::{DeclaredVersion, Files, Manifest, Toml, UnreadableVersion, VersionOutcome};
use super::{cargo, plain};

pub fn project(files: &dyn Files, file: &Manifest) -> VersionOutcome {
    let toml = file.toml()?;
    if toml.get("project.version").is_none() && is_from_git(&toml) {
        return Err(computed(file));
    }
    let declared = match toml
        .get("project.version")
        .or(toml.get("tool.poetry.version"))
    {
        Some(value) => file.declares_in_toml(value)?,
        None if toml.texts("project.dynamic").contains(&"version") => {
            dynamic(files, file, &toml)?.ok_or_else(|| computed(file))?
        }
        None => return Ok(None),
    };
    Ok(Some(of_python(declared)))
}

/// Whether a plugin takes the version from Git. A version in the file is then only a placeholder.
fn is_from_git(toml: &Toml<'_>) -> bool {
    let switch = toml.get("tool.poetry-dynamic-versioning.enable");
    switch.and_then(|value| value.get_ref().as_bool()) == Some(true)
}

fn computed(file: &Manifest) -> UnreadableVersion {
    file.unreadable("it is dynamic, and only a build works it out")
}

fn dynamic(files: &dyn Files, file: &Manifest, toml: &Toml<'_>) -> VersionOutcome {
    let backend = toml.text("build-system.build-backend").unwrap_or_default();
    let in_source = toml
        .text("tool.hatch.version.path")
        .or(toml.text("tool.pdm.version.path"));
    if let Some(path) = in_source {
        let holder = file.beside(files, path)?;
        holder
            .map(|holder| {
                source(&holder, None).or_else(|error| plain::lone(&holder).map_err(|_| error))
            })
            .transpose()
    } else if let Some(attribute) = toml.text("tool.setuptools.dynamic.version.attr") {
        in_module(files, file, attribute)
    } else if let [path] = toml.texts("tool.setuptools.dynamic.version.file")[..] {
        file.beside(files, path)?
            .map(|holder| plain::lone(&holder))
            .transpose()
    } else if backend.starts_with("flit") {
        let name = toml
            .text("tool.flit.module.name")
            .or(toml.text("project.name"));
        in_module(
            files,
            file,
            &format!("{}.__version__", name.unwrap_or_default().replace('-', "_")),
        )
    } else if backend == "maturin" {
        let path = toml
            .text("tool.maturin.manifest-path")
            .unwrap_or("Cargo.toml");
        file.beside(files, path)?
            .map_or(Ok(None), |holder| cargo::read(files, &holder))
    } else {
        file.beside(files, "setup.cfg")?
            .map_or(Ok(None), |holder| setup_cfg(files, &holder))
    }
}

/// Reads the version from a module's attribute, such as `app.__version__`.
fn in_module(files: &dyn Files, file: &Manifest, attribute: &str) -> VersionOutcome {
    let (module, name) = attribute.trim().rsplit_once('.').unwrap_or(("", attribute));
    let module = module.replace('.', "/");
    for folder in ["", "src/", "lib/", "python/"] {
        for ending in ["/__init__.py", ".py"] {
            if let Some(holder) = file.beside(files, &format!("{folder}{module}{ending}"))? {
                return source(&holder, Some(name)).map(Some);
            }
        }
    }
    Ok(None)
}

/// Reads the string that a Python file assigns to `name`, or by default to one of the usual names.
/// There must be exactly one assignment.
pub fn source(file: &Manifest, name: Option<&str>) -> Result<DeclaredVersion, UnreadableVersion> {
    let names = name.map_or(vec!["__version__", "VERSION", "version"], |name| vec![name]);
    for name in names {
        let assigned = (1..).zip(file.text.lines()).filter_map(|(number, line)| {
            let (targets, value) = line.split('#').next()?.rsplit_once('=')?;
            let mut targets = targets
                .split('=')
                .filter_map(|target| target.split(':').next());
            targets
                .any(|target| target.trim() == name)
                .then_some((number, value.trim()))
        });
        match assigned.collect::<Vec<_>>()[..] {
            [] => {}
            [(number, value)] if value.starts_with(['"', '\'']) => {
                let value = value.trim_end_matches(',').trim_matches(['"', '\'']);
                return file.declares(number, value).map(of_python);
            }
            _ => break,
        }
    }
    Err(file.unreadable("it is not one plain assignment, such as __version__ = \"1.2.0\""))
}

pub fn setup_cfg(files: &dyn Files, file: &Manifest) -> VersionOutcome {
    let lines = (1..).zip(file.text.lines());
    let section = lines
        .skip_while(|(_, line)| line.trim() != "[metadata]")
        .skip(1);
    let found = section
        .take_while(|(_, line)| !line.starts_with('['))
        .find_map(|(number, line)| {
            let (key, value) = line.split_once(['=', ':'])?;
            (key.trim_end().eq_ignore_ascii_case("version")).then_some((number, value.trim()))
        });
    let Some((number, value)) = found else {
        return Ok(None);
    };
    let declared = match value.split_once(':') {
        Some(("attr", attribute)) => in_module(files, file, attribute)?,
        Some(("file", path)) => file
            .beside(files, path.trim())?
            .map(|holder| plain::lone(&holder))
            .transpose()?,
        _ => Some(file.declares(number, value)?),
    };
    Ok(Some(of_python(declared.ok_or_else(|| computed(file))?)))
}

/// Reads the version from the metadata that a build wrote into a wheel or a source distribution.
pub fn metadata(file: &Manifest) -> VersionOutcome {
    let mut headers = (1..)
        .zip(file.text.lines())
        .take_while(|(_, line)| !line.is_empty());
    let found = headers.find_map(|(number, line)| {
        let (key, value) = line.split_once(':')?;
        key.eq_ignore_ascii_case("version")
            .then_some((number, value))
    });
    let (number, value) = found.ok_or_else(|| file.unreadable("it has no Version"))?;
    file.declares(number, value).map(of_python).map(Some)
}

fn of_python(declared: DeclaredVersion) -> DeclaredVersion {
    DeclaredVersion {
        is_python: true,
        ..declared
    }
}
