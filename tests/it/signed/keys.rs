//! Signing as git does, and lists of signers as OpenSSH reads them.

use super::*;

fn openssh_accepts(repo: &Repo, signers: &str) -> bool {
    let mut record = json_of(&stored(repo).pop().unwrap());
    let signature = record.as_object_mut().unwrap().shift_remove("signature");
    repo.write("../signature", signature.unwrap().as_str().unwrap());
    let verify =
        format!("-Y verify -n closeout-record -f {signers} -I dev@example.com -s ../signature");
    let command = repo.command("ssh-keygen").args(verify);
    command.stdin(format!("{record}\n")).run().status == 0
}

#[test]
fn openssh_verifies_what_each_kind_of_key_signs() {
    let repo = project("true", "signers = '../allowed'");
    for kind in ["ed25519", "ecdsa", "rsa"] {
        let key = new_key(&repo, kind, kind);
        repo.write("../allowed", format!("dev@example.com {key}\n"));
        sign_as(&repo, &format!("{kind}.pub"));
        repo.closeout("record unit")
            .exits(0)
            .says("signed with SHA256:");
        assert!(openssh_accepts(&repo, "../allowed"), "{kind}");
        has_outcome(&repo, "", "pass").says("signed by dev@example.com");
    }
}

#[test]
fn a_line_of_signers_means_what_it_means_to_openssh() {
    let repo = project("true", "signers = '../allowed'");
    let key = new_key(&repo, "key", "ed25519");
    sign_as(&repo, "key");
    repo.closeout("record unit").exits(0);
    is_untrusted(&repo, "../allowed cannot be read");
    for (options, is_allowed) in [
        ("", true),
        ("namespaces=\"git\"", false),
        ("namespaces=\"git,closeout-*\"", true),
        ("namespaces=\"*,!closeout-record\"", false),
        ("valid-before=\"20200101\"", false),
        (
            "valid-after=\"20200101\",valid-before=\"209901011200Z\"",
            true,
        ),
        ("valid-after=\"20990101\"", false),
        ("cert-authority", false),
        ("mystery", false),
    ] {
        repo.write(
            "../allowed",
            format!("# People\n\nbroken\ndev@example.com {options} {key}\n"),
        );
        assert_eq!(
            openssh_accepts(&repo, "../allowed"),
            is_allowed,
            "{options}"
        );
        has_outcome(&repo, "", if is_allowed { "pass" } else { "unknown" });
    }
    repo.write("../allowed", format!("\u{feff}{key} \r\n"));
    has_outcome(&repo, "", "pass");
}

#[test]
#[cfg_attr(windows, ignore = "needs a script as a program")]
fn an_agent_signs_for_a_literal_key_or_a_default_one() {
    let repo = signed_project();
    let literal = format!("key::{}", repo.read("../trusted.pub").trim());
    repo.write_script(
        "../signer",
        "#!/bin/sh\ntouch ../was-asked\nexec ssh-keygen \"$@\"\n",
    );
    repo.git("config gpg.ssh.program ../signer");
    repo.git([
        "config",
        "gpg.ssh.defaultKeyCommand",
        "sh -c 'echo key::$(ssh-add -L)'",
    ]);
    for setting in [
        ["user.signingKey", &literal],
        ["--unset", "user.signingKey"],
    ] {
        repo.git(["config", setting[0], setting[1]]);
        let script = "ssh-add -q ../trusted && \"$0\" record unit; status=$?; kill $SSH_AGENT_PID; exit $status";
        let socket = repo.path(format!("../agent{}", setting[0].len()));
        let agent = ["-a", socket.to_str().unwrap(), "sh", "-c", script, CLOSEOUT];
        repo.command("ssh-agent").args(agent).run().exits(0);
        has_outcome(&repo, "", "pass").says("signed by trusted");
        fs::remove_file(repo.path("../was-asked")).unwrap();
        fs::remove_dir_all(repo.path(".git/closeout")).unwrap();
    }
}

#[test]
fn a_run_that_cannot_be_signed_is_kept_but_is_no_pass() {
    let repo = signed_project();
    repo.git("config gpg.ssh.program false");
    repo.closeout("record unit")
        .exits(1)
        .says("could not be signed");
    repo.git("config --unset user.signingKey");
    repo.closeout("record unit")
        .exits(1)
        .says("git config user.signingKey");
    is_untrusted(&repo, "is unsigned");
}

#[test]
fn a_check_without_signers_is_signed_only_on_request() {
    let repo = project("true", "");
    new_key(&repo, "key", "ed25519");
    sign_as(&repo, "key");
    repo.closeout("record unit").exits(0).never_says("signed");
    repo.closeout("record unit --sign")
        .exits(0)
        .says("signed with");
}

#[test]
fn what_is_no_list_of_signers_is_refused() {
    let repo = project("true", "");
    new_key(&repo, "key", "ed25519");
    let private = repo.read("../key");
    for (value, why) in [
        ("[]".to_owned(), "is empty"),
        (
            "['ssh-ed25519 AAAAC3Nza']".to_owned(),
            "not a whole public key",
        ),
        ("['SHA256:abc']".to_owned(), "fingerprint"),
        (format!("'''{private}'''"), "private key"),
    ] {
        repo.write_policy(&unit("true", &format!("signers = {value}")));
        let run = repo.gate("");
        run.has("policy_invalid")
            .says(why)
            .never_says(private.lines().nth(2).unwrap());
    }
}
