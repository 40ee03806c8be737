//! Lays a function's diff out as side-by-side rows, which text and HTML then draw.

use std::ops::Range;

use passmap_ir::{BlockId, DefinitionKind, Function, InstId, Operand, Reference, tokens};
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffOp};

use crate::function::{Edit, Fate, FunctionDiff};
use crate::matching::Precision;
use crate::module::SymbolDiff;

/// The rows of a diff, in the order of the second function. Unchanged rows further than `context` from a
/// change are folded, but for the header and the label of each block with a change.
pub fn rows(before: &Function, after: &Function, diff: &FunctionDiff, context: usize) -> Vec<Row> {
    rows_for(Form::Full, before, after, diff, context)
}

/// How much of each row is filled in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Full,
    /// Only what one column without colours shows: no left side for an unchanged line, and no changed tokens.
    Plain,
}

pub(crate) fn rows_for(
    form: Form,
    before: &Function,
    after: &Function,
    diff: &FunctionDiff,
    context: usize,
) -> Vec<Row> {
    let lines = Layout::new(before, after, diff).lines();
    let shown = fold(&lines, context, |line| line.mark != Mark::Same);
    shown
        .into_iter()
        .map(|shown| shown.map_or_else(skipped, |line| line.row(form, before, after, diff)))
        .collect()
}

/// As [`rows`], with whether each row shows one of `edits`. If there would be more than `most` rows, only the
/// surroundings of those edits are shown.
pub fn rows_showing(
    [before, after]: [&Function; 2],
    diff: &FunctionDiff,
    edits: &[Edit],
    context: usize,
    most: usize,
) -> Vec<(Row, bool)> {
    let parts: FxHashSet<(bool, Part)> = edits.iter().map(|&edit| Part::of(edit)).collect();
    let shows = |line: &Line| {
        let sides = [(false, line.old), (true, line.new)];
        sides.into_iter().any(|(is_new, part)| part.is_some_and(|part| parts.contains(&(is_new, part))))
    };
    let lines = Layout::new(before, after, diff).lines();
    let mut shown = fold(&lines, context, |line| line.mark != Mark::Same || shows(line));
    if shown.len() > most && !edits.is_empty() {
        shown = fold(&lines, context, shows);
    }
    let row = |line: &Line| (line.row(Form::Full, before, after, diff), shows(line));
    shown.into_iter().map(|shown| shown.map_or_else(|lines| (skipped(lines), false), row)).collect()
}

/// Each line within `context` of one that matters, or else the stretch of lines that is left out.
fn fold(lines: &[Line], context: usize, matters: impl Fn(&Line) -> bool) -> Vec<Result<&Line, &[Line]>> {
    let mut is_shown = vec![false; lines.len()];
    is_shown[0] = true;
    let (mut label, mut shown_until) = (0, 0);
    for (index, line) in lines.iter().enumerate() {
        if matches!(line.old.or(line.new), Some(Part::Label(_))) {
            label = index;
        }
        if matters(line) {
            let end = lines.len().min(index.saturating_add(context).saturating_add(1));
            is_shown[index.saturating_sub(context).max(shown_until).min(end)..end].fill(true);
            is_shown[label] = true;
            shown_until = end;
        }
    }
    let mut shown = Vec::new();
    let mut start = 0;
    for stretch in is_shown.chunk_by(|a, b| a == b) {
        let part = &lines[start..start + stretch.len()];
        if stretch[0] || stretch.len() == 1 {
            shown.extend(part.iter().map(Ok));
        } else {
            shown.push(Err(part));
        }
        start += stretch.len();
    }
    shown
}

fn skipped(lines: &[Line]) -> Row {
    let kind = if lines.iter().all(|line| line.mark == Mark::Same) { "unchanged" } else { "other" };
    Row::new(Mark::Skipped, format!("{} {kind} lines", lines.len()), String::new())
}

impl SymbolDiff {
    /// As [`rows`]. An added or removed symbol is shown whole.
    pub fn rows(&self, context: usize) -> Vec<Row> {
        let row = |line: &str| match self {
            Self::Added(_) => Row::new(Mark::Inserted, String::new(), line.to_owned()),
            _ => Row::new(Mark::Deleted, line.to_owned(), String::new()),
        };
        match self {
            Self::Changed { before, after, diff } => rows(before, after, diff, context),
            _ => self.symbol().text(&mut |_| None).lines().filter(|line| !line.is_empty()).map(row).collect(),
        }
    }

    /// As in `3 edits` or `added`.
    pub fn summary(&self) -> String {
        let Self::Changed { diff, .. } = self else {
            return if matches!(self, Self::Added(_)) { "added" } else { "removed" }.to_owned();
        };
        let edits = format!("{} edit{}", diff.distance(), if diff.distance() == 1 { "" } else { "s" });
        match diff.precision {
            Precision::Full => edits,
            Precision::Coarse { reason } => format!("{edits}, coarse: {reason}"),
        }
    }
}

/// The byte ranges of the tokens that differ between two lines, in each line.
pub fn changed_tokens(left: &str, right: &str) -> [Vec<Range<usize>>; 2] {
    changed_tokens_under(left, right, &FxHashMap::default())
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub mark: Mark,
    /// Empty if the line is only in the second function. For skipped lines, says how many.
    pub left: String,
    /// Empty if the line is only in the first function.
    pub right: String,
    /// In a modified line, the byte ranges of what changed on each side. Renaming is no change.
    pub changes: [Vec<Range<usize>>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Same,
    Deleted,
    Inserted,
    Modified,
    MovedFrom,
    MovedTo,
    Skipped,
}

impl Mark {
    pub fn symbol(self) -> char {
        match self {
            Self::Same => ' ',
            Self::Deleted => '-',
            Self::Inserted => '+',
            Self::Modified => '~',
            Self::MovedFrom => '<',
            Self::MovedTo => '>',
            Self::Skipped => '.',
        }
    }
}

impl Row {
    pub(crate) fn new(mark: Mark, left: String, right: String) -> Self {
        Self { mark, left, right, changes: Default::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Header,
    Label(BlockId),
    Inst(InstId),
}

struct Line {
    mark: Mark,
    old: Option<Part>,
    new: Option<Part>,
}

struct Layout<'a> {
    before: &'a Function,
    after: &'a Function,
    diff: &'a FunctionDiff,
    fates: Vec<Fate>,
    /// Each old block's place in the text, and whether it has been started.
    places: Vec<usize>,
    is_started: Vec<bool>,
    lines: Vec<Line>,
}

impl<'a> Layout<'a> {
    fn new(before: &'a Function, after: &'a Function, diff: &'a FunctionDiff) -> Self {
        let mut places = vec![0; before.block_count()];
        before.layout().iter().enumerate().for_each(|(place, block)| places[block.index()] = place);
        let is_started = vec![false; places.len()];
        Self { before, after, diff, fates: diff.fates(before), places, is_started, lines: Vec::new() }
    }

    fn lines(mut self) -> Vec<Line> {
        let matching = &self.diff.matching;
        let is_header_edited = self.diff.edits.first() == Some(&Edit::Header);
        self.push(
            if is_header_edited { Mark::Modified } else { Mark::Same },
            Some(Part::Header),
            Some(Part::Header),
        );
        for &block in self.after.layout() {
            let mut last_old = matching.block_before(block);
            match last_old {
                Some(old) => self.start(old, Some(block)),
                None => self.push(Mark::Inserted, None, Some(Part::Label(block))),
            }
            for new in self.after.block_insts(block) {
                match matching.inst_before(new) {
                    None => self.push(Mark::Inserted, None, Some(Part::Inst(new))),
                    Some(old) if !self.fates[old.index()].stays() => {
                        self.push(Mark::MovedTo, None, Some(Part::Inst(new)))
                    }
                    Some(old) => {
                        self.stay(old, new);
                        last_old = Some(self.before.inst(old).block);
                    }
                }
            }
            if let Some(old) = last_old {
                self.vanished_blocks(self.places[old.index()] + 1);
            }
        }
        (0..self.places.len()).for_each(|place| self.vanished_blocks(place));
        self.lines
    }

    fn stay(&mut self, old: InstId, new: InstId) {
        let block = self.before.inst(old).block;
        if self.diff.matching.block_after(block).is_none() && !self.is_started[block.index()] {
            self.start(block, None);
        }
        let mark = if self.fates[old.index()].modified.is_some() { Mark::Modified } else { Mark::Same };
        self.push(mark, Some(Part::Inst(old)), Some(Part::Inst(new)));
        self.departures(block, old.0 + 1);
    }

    fn start(&mut self, old: BlockId, new: Option<BlockId>) {
        self.is_started[old.index()] = true;
        self.push(
            if new.is_some() { Mark::Same } else { Mark::Deleted },
            Some(Part::Label(old)),
            new.map(Part::Label),
        );
        self.departures(old, self.before.first_inst(old).0);
    }

    /// Adds the instructions from `first` on that do not stay.
    fn departures(&mut self, block: BlockId, first: u32) {
        for inst in (first..=self.before.terminator(block).0).map(InstId) {
            let mark = match self.fates[inst.index()] {
                fate if fate.stays() => return,
                fate if fate.deleted.is_some() => Mark::Deleted,
                _ => Mark::MovedFrom,
            };
            self.push(mark, Some(Part::Inst(inst)), None);
        }
    }

    /// Adds the removed blocks from a place on in which nothing stays.
    fn vanished_blocks(&mut self, place: usize) {
        for &block in &self.before.layout()[place..] {
            let is_kept = self.is_started[block.index()]
                || self.diff.matching.block_after(block).is_some()
                || self.before.block_insts(block).any(|inst| self.fates[inst.index()].stays());
            if is_kept {
                return;
            }
            self.start(block, None);
        }
    }

    fn push(&mut self, mark: Mark, old: Option<Part>, new: Option<Part>) {
        self.lines.push(Line { mark, old, new });
    }
}

impl Line {
    fn row(&self, form: Form, before: &Function, after: &Function, diff: &FunctionDiff) -> Row {
        let (Mark::Modified, Some(old), Some(new)) = (self.mark, self.old, self.new) else {
            let text = |function, part: Option<Part>| part.map(|part| part.text(function, &mut |_| None));
            let old = self.old.filter(|_| form == Form::Full || self.mark != Mark::Same);
            return Row::new(
                self.mark,
                text(before, old).unwrap_or_default(),
                text(after, self.new).unwrap_or_default(),
            );
        };
        let [left, right] = Detail::pair([(before, old), (after, new)]);
        let (left_text, mut right_text) = (left.text(&right), right.text(&left));
        if form == Form::Plain && left_text != right_text {
            return Row::new(Mark::Modified, left_text, right_text);
        }
        let changes = changed_tokens_under(&left_text, &right_text, &left.renaming(&right, diff));
        // With numbered values, two different operands may be spelled alike.
        if left_text == right_text {
            let names: Vec<&str> = changes[1].iter().map(|change| &left_text[change.clone()]).collect();
            let what = if names.is_empty() {
                "a distinct node or a private global".into()
            } else {
                names.join(", ")
            };
            right_text.push_str(&format!("  ; not the same as before: {what}"));
        }
        Row { mark: Mark::Modified, left: left_text, right: right_text, changes }
    }
}

impl Part {
    /// The line that stands for an edit, and whether it is in the second function.
    fn of(edit: Edit) -> (bool, Self) {
        match edit {
            Edit::Header => (false, Self::Header),
            Edit::AddBlock(block, _) => (true, Self::Label(block)),
            Edit::RemoveBlock(block, _) => (false, Self::Label(block)),
            Edit::Insert(inst) => (true, Self::Inst(inst)),
            Edit::Delete(inst) | Edit::Modify { before: inst, .. } | Edit::Move { before: inst, .. } => {
                (false, Self::Inst(inst))
            }
        }
    }

    fn text(self, function: &Function, rename: passmap_ir::Rename) -> String {
        match self {
            Self::Header => function.header_text(rename),
            Self::Label(block) => format!("{}:", function.block_name(block)),
            Self::Inst(inst) => ["  ", &function.inst_text(inst, rename)].concat(),
        }
    }
}

/// One side of a modified line. What changed may lie behind a name such as `#0` or `!5`, so what the other
/// side lacks is spelled out.
struct Detail<'a> {
    function: &'a Function,
    part: Part,
    references: Vec<Reference>,
    /// The content of the definitions and private globals that the line reaches, nearest first.
    reached: Vec<(u64, Reference)>,
}

impl<'a> Detail<'a> {
    const MAX_REACHED: usize = 64;
    const MAX_NOTES: usize = 3;
    const MAX_NOTE_LENGTH: usize = 160;

    /// Looks behind the definitions that differ, for as long as both sides have some.
    fn pair(lines: [(&'a Function, Part); 2]) -> [Self; 2] {
        let [mut left, mut right] = lines.map(|(function, part)| Self::new(function, part));
        for _ in 0..Self::MAX_NOTES {
            let (ours, theirs) = (left.lacking_in(&right), right.lacking_in(&left));
            if ours.is_empty() || theirs.is_empty() {
                break;
            }
            left.look_behind(&ours);
            right.look_behind(&theirs);
        }
        [left, right]
    }

    fn new(function: &'a Function, part: Part) -> Self {
        let references: Vec<Reference> = match part {
            Part::Inst(inst) => {
                std::iter::once(Reference::Inst(inst)).chain(function.inst_references(inst)).collect()
            }
            _ => function.header_references().collect(),
        };
        let mut detail = Self { function, part, references: Vec::new(), reached: Vec::new() };
        references.iter().for_each(|&reference| detail.reach(reference));
        Self { references, ..detail }
    }

    fn look_behind(&mut self, references: &[Reference]) {
        for reference in references {
            if let &Reference::Definition(id) = reference {
                self.function
                    .definition(id)
                    .references()
                    .take(Self::MAX_REACHED)
                    .for_each(|inner| self.reach(inner));
            }
        }
    }

    fn reach(&mut self, reference: Reference) {
        let content = match reference {
            Reference::Definition(id) => self.function.definition(id).content(),
            Reference::Symbol(id) if id != self.function.id() => {
                self.function.private_global(id).map(|(content, _)| content)
            }
            _ => None,
        };
        let is_new = |_: &u64| {
            self.reached.len() < Self::MAX_REACHED && self.reached.iter().all(|&(_, seen)| seen != reference)
        };
        self.reached.extend(content.filter(is_new).map(|content| (content, reference)));
    }

    fn text(&self, other: &Self) -> String {
        let (own, theirs) = (self.lacking_in(other), other.lacking_in(self));
        let group = |reference| match reference {
            Reference::Definition(id) => {
                Some(self.function.definition(id)).filter(|d| d.kind() == DefinitionKind::Attributes)
            }
            _ => None,
        };
        let mut text = self.part.text(self.function, &mut |reference| {
            let body = group(reference).filter(|_| own.contains(&reference))?.body_text(&mut |_| None);
            Some(body.trim_start_matches(['{', ' ']).trim_end_matches(['}', ' ']).to_owned())
        });
        let note = |&reference: &Reference| match reference {
            Reference::Definition(id) if group(reference).is_none() => {
                Some(self.function.definition(id).text(&mut |_| None))
            }
            Reference::Symbol(id) => {
                self.function.private_global(id).and_then(|(_, text)| Some(text.lines().next()?.to_owned()))
            }
            _ => None,
        };
        // A type or node that has no counterpart at all speaks for itself.
        let has_counterpart =
            |&&own: &&Reference| theirs.iter().any(|&their| other.kind(their) == self.kind(own));
        for note in own.iter().filter(has_counterpart).filter_map(note).take(Self::MAX_NOTES) {
            text.push_str("  ; ");
            text.extend(note.chars().take(Self::MAX_NOTE_LENGTH));
            text.push_str(if note.chars().nth(Self::MAX_NOTE_LENGTH).is_some() { "..." } else { "" });
        }
        text
    }

    fn lacking_in(&self, other: &Self) -> Vec<Reference> {
        let is_lacking =
            |(content, _): &&(u64, Reference)| other.reached.iter().all(|(theirs, _)| theirs != content);
        self.reached.iter().filter(is_lacking).map(|&(_, own)| own).collect()
    }

    fn kind(&self, reference: Reference) -> Option<DefinitionKind> {
        match reference {
            Reference::Definition(id) => Some(self.function.definition(id).kind()),
            _ => None,
        }
    }

    /// What each name on this side is called on the other. A name with no counterpart becomes empty.
    fn renaming(&self, other: &Self, diff: &FunctionDiff) -> FxHashMap<String, String> {
        let counterpart = |reference| match reference {
            Reference::Argument(index) => diff.matching.operand_after(Operand::Argument(index)),
            Reference::Inst(inst) => diff.matching.operand_after(Operand::Inst(inst)),
            Reference::Block(block) => diff.matching.operand_after(Operand::Block(block)),
            _ => None,
        };
        let counterpart = |reference| match counterpart(reference) {
            Some(Operand::Argument(index)) => Some(Reference::Argument(index)),
            Some(Operand::Inst(inst)) => Some(Reference::Inst(inst)),
            Some(Operand::Block(block)) => Some(Reference::Block(block)),
            _ => {
                let (content, _) = self.reached.iter().find(|&&(_, own)| own == reference)?;
                other.reached.iter().find(|(theirs, _)| theirs == content).map(|&(_, theirs)| theirs)
            }
        };
        let renamed = |&reference: &Reference| {
            let theirs = counterpart(reference).and_then(|theirs| other.spelling(theirs));
            Some((self.spelling(reference)?, theirs.unwrap_or_default()))
        };
        self.references.iter().filter_map(renamed).collect()
    }

    fn spelling(&self, reference: Reference) -> Option<String> {
        match reference {
            Reference::Argument(index) => Some(format!("%{}", self.function.argument_name(index))),
            Reference::Inst(inst) => self.function.inst_name(inst).map(|name| format!("%{name}")),
            Reference::Block(block) => Some(format!("%{}", self.function.block_name(block))),
            Reference::Definition(id) => Some(self.function.definition(id).name().to_owned()),
            Reference::Symbol(id) => {
                Some(self.function.private_global(id)?.1.split(" = ").next()?.to_owned())
            }
            Reference::ForeignBlock(..) => None,
        }
    }
}

fn changed_tokens_under(
    left: &str,
    right: &str,
    renaming: &FxHashMap<String, String>,
) -> [Vec<Range<usize>>; 2] {
    /// Past this many tokens between the common ends, all of them are marked.
    const MAX_COMPARED: usize = 2000;
    // Notes are comments, which are not tokens.
    let spans = [left, right].map(|line| tokens(&line.replace("  ; ", "    ")).collect::<Vec<_>>());
    let renamed = |token| renaming.get(token).map_or(token, String::as_str);
    let old: Vec<&str> = spans[0].iter().map(|span| renamed(&left[span.clone()])).collect();
    let new: Vec<&str> = spans[1].iter().map(|span| &right[span.clone()]).collect();
    let prefix = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let suffix =
        old[prefix..].iter().rev().zip(new[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[prefix..old.len() - suffix], &new[prefix..new.len() - suffix]);
    let operations = if old.len().min(new.len()) > 0 && (3..=MAX_COMPARED).contains(&(old.len() + new.len()))
    {
        similar::capture_diff_slices(Algorithm::Myers, old, new)
    } else {
        vec![DiffOp::Replace { old_index: 0, old_len: old.len(), new_index: 0, new_len: new.len() }]
    };
    let mut changes: [Vec<Range<usize>>; 2] = Default::default();
    for operation in operations.iter().filter(|operation| !matches!(operation, DiffOp::Equal { .. })) {
        for (side, range) in [operation.old_range(), operation.new_range()].into_iter().enumerate() {
            if !range.is_empty() {
                changes[side]
                    .push(spans[side][prefix + range.start].start..spans[side][prefix + range.end - 1].end);
            }
        }
    }
    changes
}
