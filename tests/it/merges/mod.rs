//! The trial merge, and proof that work is integrated.
