//! The kinds of check, each with its own keys.

pub mod github;
pub mod mirror;
pub mod readback;
pub mod recorded;
pub mod supply;
pub mod task;
pub mod tool_failures;

use schemars::JsonSchema;

use super::reader::Table;

#[derive(Clone, Debug, JsonSchema)]
#[schemars(tag = "kind", rename_all = "snake_case")]
pub enum Kind {
    /// The Git state of this repository, or of the one at `path`.
    Admission {
        path: Option<String>,
    },
    /// The size budget of this repository, or of the one at `path`.
    Budget {
        path: Option<String>,
    },
    Hook,
    Recorded(recorded::Recorded),
    Attested(recorded::Attested),
    Command(readback::Command),
    File(readback::File),
    Http(readback::Http),
    GitRef(readback::GitRef),
    GithubCheck(github::CheckRun),
    GithubRelease(github::Release),
    GithubDeployment(github::Deployment),
    Provider(readback::Provider),
    Supply(supply::Supply),
    Mirror(mirror::Mirror),
    Task(task::Task),
    ToolFailures(tool_failures::ToolFailures),
}

type Reader = fn(&Table<'_>) -> Option<Kind>;

/// Each kind's name, and the reader of its own keys.
pub(super) const READERS: &[(&str, Reader)] = &[
    ("admission", |t| {
        Some(Kind::Admission {
            path: t.get("path"),
        })
    }),
    ("budget", |t| {
        Some(Kind::Budget {
            path: t.get("path"),
        })
    }),
    ("hook", |_| Some(Kind::Hook)),
    ("recorded", |t| {
        recorded::Recorded::read(t).map(Kind::Recorded)
    }),
    ("attested", |t| {
        recorded::Attested::read(t).map(Kind::Attested)
    }),
    ("command", |t| readback::Command::read(t).map(Kind::Command)),
    ("file", |t| readback::File::read(t).map(Kind::File)),
    ("http", |t| readback::Http::read(t).map(Kind::Http)),
    ("git_ref", |t| readback::GitRef::read(t).map(Kind::GitRef)),
    ("github_check", |t| {
        github::CheckRun::read(t).map(Kind::GithubCheck)
    }),
    ("github_release", |t| {
        github::Release::read(t).map(Kind::GithubRelease)
    }),
    ("github_deployment", |t| {
        github::Deployment::read(t).map(Kind::GithubDeployment)
    }),
    ("provider", |t| {
        readback::Provider::read(t).map(Kind::Provider)
    }),
    ("supply", |t| supply::Supply::read(t).map(Kind::Supply)),
    ("mirror", |t| mirror::Mirror::read(t).map(Kind::Mirror)),
    ("task", |t| task::Task::read(t).map(Kind::Task)),
    ("tool_failures", |t| {
        tool_failures::ToolFailures::read(t).map(Kind::ToolFailures)
    }),
];

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Admission { .. } => "admission",
            Self::Budget { .. } => "budget",
            Self::Hook => "hook",
            Self::Recorded(_) => "recorded",
            Self::Attested(_) => "attested",
            Self::Command(_) => "command",
            Self::File(_) => "file",
            Self::Http(_) => "http",
            Self::GitRef(_) => "git_ref",
            Self::GithubCheck(_) => "github_check",
            Self::GithubRelease(_) => "github_release",
            Self::GithubDeployment(_) => "github_deployment",
            Self::Provider(_) => "provider",
            Self::Supply(_) => "supply",
            Self::Mirror(_) => "mirror",
            Self::Task(_) => "task",
            Self::ToolFailures(_) => "tool_failures",
        }
    }

    /// Whether it bears on convergence at every stage, without being `required`.
    pub fn is_about_git(&self) -> bool {
        matches!(self, Self::Admission { .. } | Self::Budget { .. })
    }

    /// Whether it looks at something that was saved earlier, and not at the live fact.
    pub fn is_stored(&self) -> bool {
        matches!(self, Self::Recorded(_) | Self::Attested(_))
    }

    /// The `path` of a check about Git that judges another repository.
    pub fn other_repository(&self) -> Option<&str> {
        match self {
            Self::Admission { path } | Self::Budget { path } => path.as_deref(),
            _ => None,
        }
    }

    /// The command that running the check starts, and that so needs trust.
    pub fn probe(&self) -> Option<&[String]> {
        match self {
            Self::Command(readback::Command { run, .. })
            | Self::Provider(readback::Provider { run }) => Some(&run.0),
            _ => None,
        }
    }

    pub(super) fn covered_by(&self) -> Vec<&String> {
        match self {
            Self::Supply(supply) => supply.coverage_checks(),
            _ => Vec::new(),
        }
    }

    pub(super) fn default_owner(&self) -> &'static str {
        match self {
            Self::Admission { .. } | Self::Hook => "git",
            _ => "repo",
        }
    }
}
