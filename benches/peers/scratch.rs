//! A temporary copy of the measured repository, and an environment without the user's settings.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::Result;
use crate::timing::transcript;

/// Found on the `PATH` of a [`Place`], as the peers are.
pub const CLOSEOUT: &str = "closeout";

const GENERATED_FILES: usize = 4000;
const FILES_IN_A_FOLDER: usize = 100;

const GIT_CONFIG: &str = "\
[user]
    name = Benchmark
    email = benchmark@example.invalid
[init]
    defaultBranch = main
[gc]
    auto = 0
[maintenance]
    auto = false
";

pub struct Scratch {
    folder: TempDir,
    source: String,
    search_path: OsString,
}

/// A folder in the scratch space, in which programs run.
pub struct Place {
    pub path: PathBuf,
    home: PathBuf,
    search_path: OsString,
}

impl Scratch {
    /// Copies `source`, or a generated repository, to a bare remote. `programs` holds closeout's.
    pub fn new(source: Option<&Path>, programs: &Path) -> Result<Self> {
        let name = format!("{CLOSEOUT}{}", std::env::consts::EXE_SUFFIX);
        if !programs.join(&name).is_file() {
            return Err(format!("{} holds no {name}; build it first", programs.display()).into());
        }
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = [std::path::absolute(programs)?]
            .into_iter()
            .chain(std::env::split_paths(&inherited));
        let scratch = Self {
            folder: TempDir::with_prefix("closeout-peers-")?,
            search_path: std::env::join_paths(folders)?,
            source: source.map_or("A generated repository".into(), |p| p.display().to_string()),
        };
        let home = scratch.place("home");
        home.write(".gitconfig", GIT_CONFIG)?;
        let source = match source {
            Some(path) => std::path::absolute(path)?,
            None => scratch.generated(GENERATED_FILES)?,
        };
        // Through a hard link, git could change the times of the source's own packs.
        let mut clone = home.command("git", &["clone", "--bare", "--no-hardlinks"]);
        output_of(clone.arg(source).arg(scratch.remote().path))?;
        Ok(scratch)
    }

    pub fn remote(&self) -> Place {
        self.place("remote.git")
    }

    /// A new clone of the scratch remote.
    pub fn clone_as(&self, name: &str) -> Result<Place> {
        self.place(".").git(&["clone", "remote.git", name])?;
        Ok(self.place(name))
    }

    /// What a reader needs to repeat the measurement.
    pub fn describe(&self) -> Result<String> {
        let remote = self.remote();
        let commit = remote.git(&["rev-parse", "--short", "HEAD"])?;
        let commits = remote.git(&["rev-list", "--count", "HEAD"])?;
        let files = remote.git(&["ls-tree", "-r", "HEAD"])?.lines().count();
        let git = remote.git(&["--version"])?;
        let cores = std::thread::available_parallelism()?;
        let source = &self.source;
        Ok(format!(
            "{source} at {commit}: {files} files, {commits} commits; {git}; {cores} cores"
        ))
    }

    pub fn place(&self, name: &str) -> Place {
        Place {
            path: self.folder.path().join(name),
            home: self.folder.path().join("home"),
            search_path: self.search_path.clone(),
        }
    }

    /// A new clone of a generated repository with this many files, whatever is being measured.
    pub fn clone_of_generated(&self, name: &str, files: usize) -> Result<Place> {
        let source = self.generated(files)?;
        self.place(".")
            .git(&["clone", &source.to_string_lossy(), name])?;
        Ok(self.place(name))
    }

    /// Source-like files, a hundred to a folder and to a commit, packed as a host would.
    fn generated(&self, files: usize) -> Result<PathBuf> {
        let name = format!("generated-{files}.git");
        let repo = self.place(&name);
        if repo.path.exists() {
            return Ok(repo.path);
        }
        self.place(".").git(&["init", "--bare", &name])?;
        let mut random = fastrand::Rng::with_seed(1);
        let mut stream = String::new();
        for module in 0..files / FILES_IN_A_FOLDER {
            let time = 1_700_000_000 + module * 3600;
            write!(
                stream,
                "commit refs/heads/main\ncommitter Benchmark <b@example.invalid> {time} +0000\ndata 4\nAdd\n"
            )?;
            for file in 0..FILES_IN_A_FOLDER {
                let lines = (0..random.usize(5..60))
                    .map(|_| format!("let value{} = {};\n", random.u16(..), random.u32(..)));
                let text: String = lines.collect();
                let area = module / 32;
                write!(
                    stream,
                    "M 644 inline area{area}/module{module}/file{file}.txt\ndata {}\n{text}",
                    text.len()
                )?;
            }
        }
        repo.write("stream", stream)?;
        output_of(
            repo.command("git", &["fast-import", "--quiet"])
                .stdin(fs::File::open(repo.path.join("stream"))?),
        )?;
        repo.git(&["gc"])?;
        Ok(repo.path)
    }
}

impl Place {
    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.path)
            .env_clear()
            .env("PATH", &self.search_path)
            .env("HOME", &self.home)
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// Runs a program that must succeed, and returns its trimmed output.
    pub fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        output_of(&mut self.command(program, arguments))
    }

    pub fn git(&self, arguments: &[&str]) -> Result<String> {
        self.run("git", arguments)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.path))?;
        Ok(fs::write(path, content)?)
    }

    /// Commits everything in the worktree, and returns the commit's id.
    pub fn commit(&self, subject: &str) -> Result<String> {
        self.git(&["add", "--all"])?;
        self.git(&["commit", "--quiet", "--message", subject])?;
        self.git(&["rev-parse", "HEAD"])
    }
}

fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .map_err(|error| format!("cannot start {program}; is it on PATH? {error}"))?;
    if !output.status.success() {
        return Err(format!("{program} failed:\n{}", transcript(&output)).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
