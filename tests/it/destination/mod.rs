//! What the destination of a push lacks.
