//! A change that lowers its own bar.
