//! The `message` of a line, as Claude Code and pi write it.

use super::Name;
use crate::agent_logs::excerpt::Excerpt;
use crate::agent_logs::json::{Broken, Parsed, Scanner};

/// Calls and results in one message. A line with more counts as damaged.
const MAX_BLOCKS: usize = 4096;

#[derive(Default)]
pub struct Message {
    pub role: Name,
    pub has_content: bool,
    /// Only the first `block_count` belong to this line.
    blocks: Vec<Block>,
    block_count: usize,
    /// The rest is for a message that is itself a result.
    pub text: Excerpt,
    pub call_id: Name,
    pub tool: Name,
    pub is_error: bool,
    pub details: Details,
}

/// A call or a result within a message.
#[derive(Default)]
pub struct Block {
    pub kind: Name,
    pub id: Name,
    pub answers: Name,
    pub tool: Name,
    pub is_error: bool,
    pub text: Excerpt,
}

#[derive(Default)]
pub struct Details {
    pub status: Name,
    pub is_ok: Option<bool>,
    pub has_error: bool,
    pub exit_code: Option<i64>,
}

impl Message {
    pub fn blocks(&self) -> &[Block] {
        &self.blocks[..self.block_count]
    }

    pub fn read(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        for name in [&mut self.role, &mut self.call_id, &mut self.tool] {
            name.clear();
        }
        self.text.clear();
        (self.has_content, self.is_error, self.block_count) = (false, false, 0);
        self.details = Details::default();
        let mut members = json.object()?;
        while let Some(key) = members.key(json)? {
            match key {
                b"role" => json.name(&mut self.role)?,
                b"content" => {
                    self.has_content = true;
                    match json.token()? {
                        b'[' => json.each(|json| self.read_block(json))?,
                        _ => json.text(&mut self.text)?,
                    }
                }
                b"toolCallId" => json.name(&mut self.call_id)?,
                b"toolName" => json.name(&mut self.tool)?,
                b"isError" => self.is_error = json.flag()? == Some(true),
                b"details" => self.details.read(json)?,
                _ => json.skip()?,
            }
        }
        Ok(())
    }

    fn read_block(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        if self.block_count > MAX_BLOCKS {
            return Err(Broken);
        }
        if self.block_count == self.blocks.len() {
            self.blocks.push(Block::default());
        }
        let block = &mut self.blocks[self.block_count];
        for name in [
            &mut block.kind,
            &mut block.id,
            &mut block.answers,
            &mut block.tool,
        ] {
            name.clear();
        }
        block.text.clear();
        block.is_error = false;
        let mut members = json.object()?;
        while let Some(key) = members.key(json)? {
            match key {
                b"type" => json.name(&mut block.kind)?,
                b"id" => json.name(&mut block.id)?,
                b"tool_use_id" => json.name(&mut block.answers)?,
                b"name" => json.name(&mut block.tool)?,
                b"is_error" => block.is_error = json.flag()? == Some(true),
                b"content" => read_output(json, &mut block.text)?,
                b"text" => json.text(&mut self.text)?,
                _ => json.skip()?,
            }
        }
        self.block_count += usize::from(block.kind.starts_with(b"tool"));
        Ok(())
    }
}

/// A string, or the first text of a list of blocks.
pub fn read_output(json: &mut Scanner<'_>, into: &mut Excerpt) -> Parsed<()> {
    match json.token()? {
        b'[' => json.each(|json| {
            if into.is_empty() {
                json.member(b"text", |json| json.text(into))
            } else {
                json.skip()
            }
        }),
        _ => json.text(into),
    }
}

impl Details {
    fn read(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        let mut members = json.object()?;
        while let Some(key) = members.key(json)? {
            match key {
                b"status" => json.name(&mut self.status)?,
                b"ok" | b"success" => {
                    self.is_ok = [self.is_ok, json.flag()?].into_iter().flatten().min();
                }
                b"error" | b"timedOut" => self.has_error |= json.flag()? == Some(true),
                b"exitCode" => self.exit_code = json.integer()?,
                _ => json.skip()?,
            }
        }
        self.status.make_ascii_lowercase();
        Ok(())
    }
}
