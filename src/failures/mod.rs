//! Tool failures in event logs.
