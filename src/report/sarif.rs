//! The `sarif` format.

use crate::receipt::Receipt;

pub fn render(receipt: &Receipt) -> String {
    super::text::render(receipt)
}
