//! The Windows programs. On Linux they run under Wine, which ci/windows/with-wine.sh sets up.
//! Wine has no git, so there the repositories are made by this system's.

mod commands;
mod paths;
mod powershell;
mod programs;

use std::path::{Path, PathBuf};

use crate::support::{CLOSEOUT, Cmd, Repo, Run, skip};

const WINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/ci/windows/wine.sh");

struct Windows {
    programs: PathBuf,
    /// None on Windows itself.
    wine_prefix: Option<PathBuf>,
}

impl Windows {
    #[track_caller]
    fn find() -> Option<Self> {
        let folder_in = |name| std::env::var_os(name).map(PathBuf::from);
        let found = if cfg!(windows) {
            Path::new(CLOSEOUT).parent().map(Path::to_owned)
        } else {
            folder_in("CLOSEOUT_TEST_WINDOWS_PROGRAMS")
        };
        if found.is_none() {
            skip("the Windows programs are built and run by .ci/run");
        }
        Some(Self {
            programs: found?,
            wine_prefix: folder_in("WINEPREFIX").filter(|_| !cfg!(windows)),
        })
    }

    fn command(&self, repo: &Repo, program: &str) -> Cmd {
        let program = self.programs.join(format!("{program}.exe"));
        let Some(prefix) = &self.wine_prefix else {
            return repo.command(program);
        };
        // As git sets it on Windows, where no file has an executable bit.
        repo.try_git("config core.fileMode false");
        let wine = repo.command("bash").args([WINE, "wine"]).args([program]);
        wine.env("WINEPREFIX", prefix)
            .env("GIT_CEILING_DIRECTORIES", self.path(repo, ".."))
    }

    fn closeout(&self, repo: &Repo, args: &str) -> Cmd {
        self.command(repo, "closeout").args(args)
    }

    #[track_caller]
    fn gate(&self, repo: &Repo, args: &str) -> Run {
        self.closeout(repo, "gate --format json").args(args).run()
    }

    /// With a drive letter and backslashes.
    fn path(&self, repo: &Repo, path: &str) -> String {
        let drive = self.wine_prefix.as_ref().map_or("", |_| "Z:");
        let whole = gix::path::normalize(repo.path(path).into(), repo.root()).unwrap();
        let whole = format!("{drive}{}", whole.display()).replace('/', r"\");
        whole.trim_end_matches('\\').to_owned()
    }
}

/// A repository whose policy has the check `it`, required at merge, with these keys.
fn with_check(keys: &str) -> Repo {
    Repo::topic_with_policy(&format!("[checks.it]\nrequired = 'merge'\n{keys}"))
}

/// Runs `it` alone, trusted.
const ASK: &str = "gate --format json --check it --trust-commands";

#[track_caller]
fn assert_outcome(run: &Run, outcome: &str) {
    assert_eq!(run.check("it")["outcome"], outcome, "{run}");
    assert_eq!(run.status == 0, outcome == "pass", "{run}");
}
