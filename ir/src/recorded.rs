//! Reads text that the probe printed, with its [`Record`].
//!
//! Such a text begins with a line for each definition, in order: `;tags`, and then the tags of each block and its
//! instructions. `5+3` stands for 5, 6 and 7, and `9<4` for a value 9 that was made to replace the value 4.

use std::sync::Arc;

use crate::{Module, ParseError, Record, Symbol, Tag};

const PREFIX: &str = ";tags";

/// As [`crate::parse`], keeping the record if the text has one.
pub fn parse_recorded(text: impl Into<String>) -> Result<Module, ParseError> {
    let mut module = crate::parse(text)?;
    let source = Arc::clone(&module.source);
    let lines = source.text.lines().map_while(|line| line.strip_prefix(PREFIX));
    let functions = module.symbols.iter_mut().filter_map(Arc::get_mut).filter(|symbol| symbol.has_body());
    for (function, line) in functions.zip(lines) {
        function.record = read(function, line).map(Box::new);
    }
    Ok(module)
}

/// The text without its record.
pub fn without_record(mut text: &str) -> &str {
    while let Some((_, rest)) = text.split_once('\n').filter(|_| text.starts_with(PREFIX)) {
        text = rest;
    }
    text
}

/// `None` unless the line has just one tag for each part.
fn read(function: &Symbol, line: &str) -> Option<Record> {
    let count = function.block_count() + function.instruction_count();
    let mut tags = Vec::with_capacity(count);
    for word in line.split_ascii_whitespace() {
        let (first, second) = word.split_once(['+', '<'])?;
        let (own, other): (u32, u32) = (first.parse().ok()?, second.parse().ok()?);
        match word.contains('<') {
            true => tags.push(Tag { own, replaced: Some(other) }),
            false if tags.len() + other as usize > count => return None,
            false => tags.extend((own..own.checked_add(other)?).map(|own| Tag { own, replaced: None })),
        }
    }
    let mut tags = (tags.len() == count).then(|| tags.into_iter())?;
    let mut blocks = vec![Tag::default(); function.block_count()];
    let mut insts = vec![Tag::default(); function.instruction_count()];
    for &block in function.layout() {
        blocks[block.index()] = tags.next()?;
        function.block_insts(block).zip(&mut tags).for_each(|(inst, tag)| insts[inst.index()] = tag);
    }
    Some(Record::new(blocks, insts))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "define i32 @f() {\nentry:\n  br label %b\nc:\n  ret i32 %x\nb:\n  %x = add i32 1, 2\n  br label %c\n}\n";

    #[test]
    fn tags_follow_the_text_and_a_wrong_count_is_no_record() {
        let module = parse_recorded(format!(";tags 1+5 9<6 7+1\n{TEXT}")).unwrap();
        let function = module.function("f").unwrap();
        let tags: Vec<_> = function.insts().map(|inst| function.record().unwrap().inst(inst)).collect();
        assert_eq!(
            Vec::from_iter(tags.iter().map(|tag| (tag.own, tag.replaced))),
            [(2, None), (9, Some(6)), (7, None), (4, None)]
        );
        assert_eq!(without_record(module.text()), TEXT);
        for line in [";tags 1+6", ";tags 1+4000000000", ";tags x", "; tags 1+7"] {
            assert!(
                parse_recorded(format!("{line}\n{TEXT}")).unwrap().function("f").unwrap().record().is_none()
            );
        }
    }
}
