//! The `message` of a line, as Claude Code and pi write it.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::Error;

use crate::agent_logs::fields::{Field, Object};

/// The most calls and results in one message. A line with more counts as damaged.
const MAX_BLOCKS: usize = 4096;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Message<'a> {
    #[serde(borrow)]
    pub role: Field<'a>,
    /// A string, or a list of blocks.
    pub content: Field<'a>,
    // pi writes a result as a message of its own, with the fields below.
    pub tool_call_id: Field<'a>,
    pub tool_name: Field<'a>,
    pub is_error: Field<'a>,
    pub details: Field<'a>,
}

/// One part of a message's content: a tool call, a tool's result or some text.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Field<'a>,
    pub id: Field<'a>,
    pub tool_use_id: Field<'a>,
    pub name: Field<'a>,
    pub is_error: Field<'a>,
    pub content: Field<'a>,
    text: Field<'a>,
}

impl<'a> Message<'a> {
    /// The blocks that are calls or results.
    pub fn tool_blocks(&self) -> serde_json::Result<Vec<Block<'a>>> {
        let mut blocks = Vec::new();
        self.content.for_each(|Object::<Block<'a>>(block)| {
            if block.kind.name().starts_with("tool") {
                blocks.push(block);
            }
            if blocks.len() > MAX_BLOCKS {
                return Err(Error::custom("too many calls and results"));
            }
            Ok(())
        })?;
        Ok(blocks)
    }

    /// The text of all blocks, joined.
    pub fn text(&self) -> String {
        let mut text = self.content.text().into_owned();
        let _ = self.content.for_each(|Object::<Block<'a>>(block)| {
            text += &block.text.text();
            Ok(())
        });
        text
    }
}

/// A tool's output, which is a string or else the first text in a list of blocks.
pub fn output_text(output: Field<'_>) -> Cow<'_, str> {
    let mut text = output.text();
    let _ = output.for_each(|Object::<Block<'_>>(block)| {
        if text.is_empty() {
            text = block.text.text();
        }
        Ok(())
    });
    text
}
