//! The scan of a whole history, in pack order.
