//! Inputs that fuzzing found, and inputs past the stated limits.
