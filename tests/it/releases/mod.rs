//! Versions, artifacts and a whole release.
