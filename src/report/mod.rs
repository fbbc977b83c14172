//! One writer a format. Each renders a finished receipt, and none changes a verdict.

pub mod json;
pub mod text;

use crate::receipt::Receipt;
use crate::vocabulary::named_enum;

named_enum! {
    Format { Text = "text", Json = "json" }
}

pub fn render(receipt: &Receipt, format: Format) -> String {
    match format {
        Format::Text => text::render(receipt),
        Format::Json => json::render(receipt),
    }
}
