//! A record's SSH signature, in the format that git uses for commits.

use ssh_key::public::KeyData;
use ssh_key::{PublicKey, SshSig};

use super::record::Record;

/// Our own, so that neither a commit's signature nor a record's can stand in for the other.
pub const NAMESPACE: &str = "closeout-record";

pub(super) enum Seal {
    Absent,
    Broken,
    Intact(KeyData),
}

/// What is signed: every other field of the record's JSON, in its order, on one line. Indentation
/// and line endings do not matter, and fields of a later version are covered too.
pub(super) fn payload(json: &str) -> serde_json::Result<String> {
    let mut fields: serde_json::Map<_, _> = serde_json::from_str(json)?;
    fields.shift_remove("signature");
    Ok(serde_json::to_string(&fields)? + "\n")
}

impl Record {
    pub(super) fn seal(&self) -> Seal {
        let Some(armored) = &self.signature else {
            return Seal::Absent;
        };
        let Ok(signature) = SshSig::from_pem(armored) else {
            return Seal::Broken;
        };
        let key = signature.public_key();
        match PublicKey::from(key.clone()).verify(NAMESPACE, self.payload.as_bytes(), &signature) {
            Ok(()) => Seal::Intact(key.clone()),
            Err(_) => Seal::Broken,
        }
    }

    /// The fingerprint of the key that signed it, whoever's that is.
    pub fn signing_key(&self) -> Option<String> {
        match self.seal() {
            Seal::Intact(key) => Some(fingerprint(&key)),
            Seal::Absent | Seal::Broken => None,
        }
    }
}

pub(super) fn fingerprint(key: &KeyData) -> String {
    key.fingerprint(ssh_key::HashAlg::Sha256).to_string()
}
