//! Recorded and attested evidence.
