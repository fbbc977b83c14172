//! `overview`.
