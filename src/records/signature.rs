//! A record's SSH signature, in the format that git uses for commits.

use ssh_key::public::KeyData;
use ssh_key::{PublicKey, SshSig};

use super::record::Record;

/// Records have their own signature namespace, so that a commit's signature cannot be used for a
/// record, or the reverse.
pub const NAMESPACE: &str = "closeout-record";

pub(super) enum SignatureState {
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
    pub(super) fn signature_state(&self) -> SignatureState {
        let Some(armored) = &self.signature else {
            return SignatureState::Absent;
        };
        let Ok(signature) = SshSig::from_pem(armored) else {
            return SignatureState::Broken;
        };
        let key = signature.public_key();
        match PublicKey::from(key.clone()).verify(NAMESPACE, self.payload.as_bytes(), &signature) {
            Ok(()) => SignatureState::Intact(key.clone()),
            Err(_) => SignatureState::Broken,
        }
    }

    /// The fingerprint of the key that signed the record, whether or not that key is trusted.
    pub fn signing_key(&self) -> Option<String> {
        match self.signature_state() {
            SignatureState::Intact(key) => Some(fingerprint(&key)),
            SignatureState::Absent | SignatureState::Broken => None,
        }
    }
}

pub(super) fn fingerprint(key: &KeyData) -> String {
    key.fingerprint(ssh_key::HashAlg::Sha256).to_string()
}
