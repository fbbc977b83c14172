//! Objects read straight from packs.
