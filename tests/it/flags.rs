//! No flag is ignored in silence.
