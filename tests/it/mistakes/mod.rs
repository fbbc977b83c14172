//! Everyday mistakes that must not enter history.
