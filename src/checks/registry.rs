//! Every kind of check. One file and one row add a kind: the row gives its name, and its type the
//! keys, the schema and the run.

use super::kinds::{
    admission, artifact, budget, github, hook, mirror, readback, recorded, supply, task,
    tool_failures, version,
};
use super::{Answer, Context, GitContext};
use crate::policy::reader::Table;
use crate::policy::{self, Kinds, Needs, Source};

pub type Policy = policy::Policy<Kind>;
pub type Check = policy::Check<Kind>;

/// A kind of evidence. Such checks run side by side.
pub trait CheckKind: Sized {
    /// Reads the kind's own keys. A mistake is reported to the table.
    fn read(table: &Table<'_>) -> Option<Self>;

    fn needs(&self) -> Needs<'_> {
        Needs::default()
    }

    fn run(&self, context: &Context<'_>) -> Answer;
}

/// A kind that judges the target itself. Such checks share what is known of it, on one thread.
pub trait GitKind: Default {
    fn read(table: &Table<'_>) -> Option<Self>;

    fn other_repository(&self) -> Option<&str>;

    fn run(&self, context: &GitContext<'_>) -> Answer;
}

macro_rules! registry {
    (
        about_git { $($git:ident $git_name:literal: $git_keys:ty,)+ }
        evidence { $($kind:ident $name:literal: $keys:ty,)+ }
    ) => {
        #[derive(Clone, Debug, schemars::JsonSchema)]
        #[schemars(tag = "kind")]
        pub enum Kind {
            $(#[schemars(rename = $git_name)] $git($git_keys),)+
            $(#[schemars(rename = $name)] $kind($keys),)+
        }

        impl Kinds for Kind {
            const NAMES: &'static [&'static str] = &[$($git_name,)+ $($name,)+];

            fn built_in() -> Vec<Self> {
                vec![$(Self::$git(Default::default()),)+ Self::Hook(hook::Hook {})]
            }

            fn read(name: &str, table: &Table<'_>) -> Option<Self> {
                match name {
                    $($git_name => GitKind::read(table).map(Self::$git),)+
                    $($name => CheckKind::read(table).map(Self::$kind),)+
                    _ => None,
                }
            }

            fn name(&self) -> &'static str {
                match self {
                    $(Self::$git(_) => $git_name,)+
                    $(Self::$kind(_) => $name,)+
                }
            }

            fn needs(&self) -> Needs<'_> {
                match self {
                    $(Self::$git(keys) => Needs {
                        source: Source::Git,
                        other_repository: keys.other_repository(),
                        ..Needs::default()
                    },)+
                    $(Self::$kind(keys) => keys.needs(),)+
                }
            }
        }

        impl Kind {
            /// `None` for a kind of evidence.
            pub fn run_on_target(&self, context: &GitContext<'_>) -> Option<Answer> {
                match self {
                    $(Self::$git(keys) => Some(keys.run(context)),)+
                    _ => None,
                }
            }

            /// `None` for a kind about Git.
            pub fn run(&self, context: &Context<'_>) -> Option<Answer> {
                match self {
                    $(Self::$kind(keys) => Some(keys.run(context)),)+
                    _ => None,
                }
            }
        }
    };
}

registry! {
    about_git {
        Admission "admission": admission::Admission,
        Budget "budget": budget::Budget,
    }
    evidence {
        Hook "hook": hook::Hook,
        Recorded "recorded": recorded::Recorded,
        Attested "attested": recorded::Attested,
        Command "command": readback::probe::Command,
        File "file": readback::file::File,
        Http "http": readback::http::Http,
        GitRef "git_ref": readback::git_ref::GitRef,
        Version "version": version::Version,
        Artifact "artifact": artifact::Artifact,
        GithubCheck "github_check": github::check_run::CheckRun,
        GithubRelease "github_release": github::release::Release,
        GithubDeployment "github_deployment": github::deployment::Deployment,
        Provider "provider": readback::provider::Provider,
        Supply "supply": supply::Supply,
        Mirror "mirror": mirror::Mirror,
        Task "task": task::Task,
        ToolFailures "tool_failures": tool_failures::ToolFailures,
    }
}
