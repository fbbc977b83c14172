//! Real receipts and all templates validate against the printed schemas.
