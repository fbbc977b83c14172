//! A real Gitea on loopback, which calls out to nothing and ends with its test.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Cmd, Repo, skip};

/// Gitea refuses to run as root.
const NOBODY: u32 = 65534;
/// As behind a proxy, the public address is not the one that a runner uses.
pub const PUBLIC_URL: &str = "http://gitea.invalid";

const SETTINGS: &str = "\
OFFLINE_MODE = true
DISABLE_SSH = true
HTTP_ADDR = 127.0.0.1
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
[service]
DISABLE_REGISTRATION = true
[repository]
DISABLE_MIGRATIONS = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[openid]
ENABLE_OPENID_SIGNIN = false
ENABLE_OPENID_SIGNUP = false
[cron.update_checker]
ENABLED = false
[mailer]
ENABLED = false
[mirror]
ENABLED = false
[federation]
ENABLED = false
[oauth2]
ENABLED = false
[packages]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
";

/// The server's user, and the folder that is theirs.
pub struct Account {
    folder: TempDir,
    is_another_user: bool,
}

pub struct Gitea {
    process: Child,
    pub account: Account,
    pub url: String,
    /// Of the administrator `acme`.
    pub token: String,
    /// Where the test's own commands run.
    desk: Repo,
}

impl Account {
    /// `TMPDIR` may lie in a home that only root can enter.
    fn new() -> Option<Self> {
        let places = [std::env::temp_dir(), PathBuf::from("/tmp")];
        places.iter().find_map(|place| {
            let folder = TempDir::with_prefix_in("gitea-", place).ok()?;
            let is_another_user = folder.path().metadata().unwrap().uid() == 0;
            if is_another_user {
                chown(folder.path(), Some(NOBODY), Some(NOBODY)).ok()?;
            }
            let account = Self {
                folder,
                is_another_user,
            };
            account.may_enter(account.folder.path()).then_some(account)
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(&program);
        if self.is_another_user {
            command = Command::new("setpriv");
            command.args([format!("--reuid={NOBODY}"), format!("--regid={NOBODY}")]);
            command.arg("--clear-groups").arg(program);
        }
        command
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("HOME", self.folder.path())
            .env("TMPDIR", self.folder.path())
            .env("GITEA_WORK_DIR", self.folder.path());
        command
    }

    fn may_enter(&self, path: &Path) -> bool {
        let status = self.command("test").arg("-x").arg(path).status();
        status.is_ok_and(|status| status.success())
    }

    /// The program where this user can run it, which may take a copy.
    pub fn program(&self, original: &Path) -> PathBuf {
        if self.may_enter(original) {
            return original.to_owned();
        }
        let copy = self.folder.path().join(original.file_name().unwrap());
        // A file that this process wrote could still be open in a child, and then cannot be run.
        output(Command::new("install").arg(original).arg(&copy));
        copy
    }

    fn configure(&self, port: u16) {
        let path = self.path("app.ini");
        let address = format!("[server]\nROOT_URL = {PUBLIC_URL}/\nHTTP_PORT = {port}\n");
        fs::write(&path, address + SETTINGS).unwrap();
        if self.is_another_user {
            chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }
}

impl Gitea {
    /// `None` if the test has to be skipped.
    pub fn start() -> Option<Self> {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let mut programs = std::env::split_paths(&folders).map(|folder| folder.join("gitea"));
        let Some(program) = programs.find(|program| program.is_file()) else {
            skip("gitea is not on PATH");
            return None;
        };
        // Another test may take the port between its choice and the server's start.
        let mut log = String::new();
        for _ in 0..3 {
            let Some(account) = Account::new() else {
                skip("Gitea does not run as root, and setpriv cannot change the user here");
                return None;
            };
            let mut server = Self::spawn(account, &program);
            if eventually("Gitea's start", || server.has_started()) {
                return Some(server);
            }
            log = fs::read_to_string(server.account.path("output")).unwrap();
        }
        panic!("Gitea did not start:\n{log}");
    }

    fn spawn(account: Account, program: &Path) -> Self {
        let program = account.program(program);
        let gitea = |args: &str| {
            let mut command = account.command(&program);
            command.arg("--config").arg(account.path("app.ini"));
            command.args(args.split(' '));
            command
        };
        let reserved = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = reserved.local_addr().unwrap();
        account.configure(address.port());
        output(&mut gitea("migrate"));
        let created = output(&mut gitea(
            "admin user create --username acme --email acme@example.invalid --admin \
             --random-password --must-change-password=false --access-token",
        ));
        let log = File::create(account.path("output")).unwrap();
        let mut web = gitea("web");
        web.stdout(log.try_clone().unwrap()).stderr(log);
        drop(reserved);
        Self {
            process: web.spawn().unwrap(),
            account,
            url: format!("http://{address}"),
            token: created.split_whitespace().last().unwrap().to_owned(),
            desk: Repo::plain_folder(),
        }
    }

    /// `None` while it is starting.
    fn has_started(&mut self) -> Option<bool> {
        if self.process.try_wait().unwrap().is_some() {
            return Some(false);
        }
        (self.request("GET /user").run().status == 0).then_some(true)
    }

    /// A request with no credentials.
    pub fn curl(&self, method: &str, path: &str) -> Cmd {
        let curl = self.desk.command("curl");
        curl.args("--silent --show-error --fail-with-body --max-time 60 --request")
            .args([method, &format!("{}{path}", self.url)])
    }

    /// A request of the administrator's, such as `GET /user`.
    pub fn request(&self, line: &str) -> Cmd {
        let (method, route) = line.split_once(' ').unwrap();
        let header = format!("Authorization: token {}", self.token);
        (self.curl(method, &format!("/api/v1{route}"))).args(["--header", &header])
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Value {
        let run = self.request(&format!("GET {route}")).run();
        run.exits(0).receipt().clone()
    }

    #[track_caller]
    pub fn send(&self, line: &str, body: Value) -> Value {
        let run = with_json(self.request(line), &body).run();
        serde_json::from_str(&run.exits(0).stdout).unwrap_or_default()
    }

    pub fn clone_url(&self, slug: &str, token: &str) -> String {
        let server = self.url.replace("://", &format!("://acme:{token}@"));
        format!("{server}/{slug}.git")
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn with_json(request: Cmd, body: &Value) -> Cmd {
    let header = "Content-Type: application/json";
    request.args(["--header", header, "--data", &body.to_string()])
}

#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Gitea does much of its work in queues.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    for _ in 0..1200 {
        if let Some(found) = look() {
            return found;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("gave up waiting for {what}");
}
