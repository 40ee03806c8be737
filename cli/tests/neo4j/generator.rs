//! Makes random Cypher for the graph of `maps::small`.
//!
//! Cypher leaves some things open: the order of rows and of collected lists, and which rows a `LIMIT`
//! keeps among ties. The queries here depend on none of them, so the two engines must agree exactly.

/// What an expression is meant to hold. Now and then the generator puts in another kind.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Bool,
    Int,
    Float,
    Text,
    List,
    Map,
    Node,
    Edge,
    Path,
    Nodes,
    Edges,
}
use Kind::*;

const SORTABLE: [Kind; 6] = [Bool, Int, Float, Text, List, Map];

pub struct Generated {
    pub text: String,
    /// Whether the query fixes the order of its rows.
    pub is_ordered: bool,
}

pub fn query(seed: u64) -> Generated {
    let mut maker = Maker { random: fastrand::Rng::with_seed(seed), scope: Vec::new(), names: 0 };
    if maker.one_in(12) {
        let parts = [maker.union_part(), maker.pick(&["UNION", "UNION ALL"]).to_owned(), maker.union_part()];
        return Generated { text: parts.join(" "), is_ordered: false };
    }
    let clauses = maker.clauses();
    let (last, is_ordered) = maker.projection("RETURN");
    Generated { text: clauses + &last, is_ordered }
}

struct Maker {
    random: fastrand::Rng,
    scope: Vec<(String, Kind)>,
    names: usize,
}

/// In a form, `#` and a letter stand for a part: see [`Maker::part`].
#[rustfmt::skip]
fn forms(kind: Kind) -> &'static [&'static str] {
    match kind {
        Bool => &[
            "(#a #= #a)", "(#n #< #n)", "(#t #< #t)", "(#a #< #a)", "(#n #< #n #< #n)", "(#l #= #l)", "(#v #= #v)",
            "(#b AND #b)", "(#b OR #b)", "(#b XOR #b)", "(NOT #b)", "(NOT #b AND #b OR #b)", "(NOT #n #< #n)",
            "(#a IS NULL)", "(#v IS NOT NULL)", "(#a IN #l)", "(#v IN #V)", "(#t STARTS WITH #t)",
            "(#t ENDS WITH #t)", "(#a CONTAINS #t)", "(#t =~ #x)", "(#v#L)", "(#v#L#L)", "(#e:enables)",
            "('Pass' IN labels(#v))", "isEmpty(#l)", "isEmpty(#t)", "isNaN(#n)", "toBoolean(#t)", "toBoolean(#i)",
            "#v.idempotent", "#e.declared", "#q", "#q", "#q", "#E", "#E",
        ],
        Int => &[
            "(#i #+ #i)", "(#i #+ #i #+ #i)", "(-(#i))", "abs(#i)", "sign(#n)", "size(#l)", "size(#t)", "size(#V)",
            "length(#p)", "toInteger(#n)", "toInteger(#t)", "toInteger(#b)", "#v.functions_changed", "#e.functions",
            "#e.position", "#e.size_change", "size(keys(#v))", "size(keys(#m))", "size(labels(#v))", "#C",
        ],
        Float => &[
            "(#f #+ #n)", "(#n #+ #f #+ #n)", "(-(#f))", "(#i ^ 2)", "(-2 ^ 2 ^ 2 * #f)", "abs(#f)", "ceil(#n)",
            "floor(#n)", "round(#n)", "round(#f)", "round(#f, #d)", "sqrt(#n)", "toFloat(#n)", "toFloat(#t)",
            "round(log(#n), 6)", "round(log10(#n), 6)", "round(exp(#d), 6)", "pi()", "#v.speedup", "#e.speedup",
        ],
        Text => &[
            "(#t + #t)", "(#t + #n)", "(#n + #t)", "toString(#n)", "toString(#f)", "toString(#b)", "toUpper(#t)",
            "toLower(#t)", "trim(#t)", "ltrim(#t)", "rtrim(#t)", "left(#t, #d)", "right(#t, #d)", "reverse(#t)",
            "substring(#t, #d)", "substring(#t, #d, #d)", "replace(#t, #t, #t)", "type(#e)", "#v.name", "#v.id",
            "#v['level']", "#v.description", "properties(#v).name", "split(#t, #t)[#d]",
        ],
        List => &[
            "[#a, #a]", "[#n, #n, #n]", "[#t, #t, #t]", "(#l + #l)", "(#l + #a)", "(#a + #l)", "range(#d, #d)",
            "range(#d, -3, -2)", "split(#t, #t)", "reverse(#l)", "tail(#l)", "#l[#j..#j]", "#l[..#j]", "#l[#j..]",
            "#c", "#c", "#c",
        ],
        Map => &["{a: #a}", "{b: #a, a: #n}", "{b: #t}", "properties(#e)", "properties(#m)"],
        Node => &["startNode(#e)", "endNode(#e)", "head(#V)", "last(#V)", "#V[#j]", "{a: #v}.a", "[#v][0]"],
        Edge => &["head(#R)", "#R[#j]", "{a: #e}.a"],
        Path => &["head([#p])"],
        Nodes => &["nodes(#p)", "nodes(#p)", "[#v, #v]", "tail(#V)", "(#V + #V)"],
        Edges => &["relationships(#p)", "[#e]", "reverse(#R)"],
    }
}

#[rustfmt::skip]
fn constants(kind: Kind) -> &'static [&'static str] {
    match kind {
        Bool => &["true", "false", "true", "false", "null"],
        Int => &["0", "1", "2", "3", "-1", "-7", "10", "12", "0x1f", "9007199254740993", "9223372036854775807", "null"],
        Float => &[
            "0.0", "1.0", "2.5", "-2.5", "0.5", "-0.5", "1.005", "-0.25", "0.1", "3.0", "1e-4", "1.5E7", "12345.678",
            "9007199254740992.0", "null",
        ],
        Text => &[
            "''", "'a'", "'licm'", "\"gvn\"", "'l'", "' a b '", "'a,b,,'", "','", "'12'", "'-1.9'", "'1e2'", "'TRUE'",
            "'\\u00e9\\u00df'", "'\u{1f980}z'", "'\\uff5e'", "'a\\nb\\t'", "'it\\'s'", "'\\u2003x\\u00a0'", "null",
        ],
        List => &[
            "[]", "[1, 2, 3]", "[3, 1, 2, 1, 1.0]", "[1, null]", "['b', 'a', 'B']", "[0.5, -2.5, 7]", "[[1], [1, 2], []]",
            "[1, 'a', true, null, [0], {a: 1}]", "null",
        ],
        Map => &["{}", "{a: 1}", "{a: null}", "{a: 1.0, b: 'x'}"],
        Nodes | Edges => &["[]", "null"],
        Node | Edge | Path => &["null"],
    }
}

impl Maker {
    fn clauses(&mut self) -> String {
        let count = self.random.usize(0..4);
        (0..count).map(|_| self.clause() + " ").collect()
    }

    fn clause(&mut self) -> String {
        match self.random.usize(0..10) {
            0..=3 => self.match_clause("MATCH"),
            4 => self.match_clause("OPTIONAL MATCH"),
            5 | 6 => {
                let (list, kind) = self.list();
                format!("UNWIND {list} AS {}", self.declare(kind))
            }
            7 if self.one_in(2) => {
                let [from, to, path] = [Node, Node, Path].map(|kind| self.declare(kind));
                let ends =
                    self.fill(&format!("MATCH ({from} {{name: #N}}), ({to}#L) WHERE {from} <> {to}"), 0);
                let edge = self.pick(&["-[*]->", "-[:requires|enables*..3]-", "<-[*0..2]-"]);
                let test = match edge.contains("..") && self.one_in(2) {
                    true => self.fill(&format!(" WHERE none(n IN nodes({path}) WHERE n.name = #N)"), 0),
                    false => String::new(),
                };
                format!("{ends} MATCH {path} = allShortestPaths(({from}){edge}({to})){test}")
            }
            _ => self.projection("WITH").0 + &self.filter(2),
        }
    }

    fn match_clause(&mut self, keyword: &str) -> String {
        let mut text = format!("{keyword} {}", self.pattern(0, true));
        if self.one_in(5) {
            text += &format!(", {}", self.pattern(0, true));
        }
        text + &self.filter(2)
    }

    fn filter(&mut self, depth: usize) -> String {
        if self.one_in(3) { format!(" WHERE {}", self.expression(Bool, depth)) } else { String::new() }
    }

    /// Most patterns are narrow, so that the joins of several stay small.
    fn pattern(&mut self, least_edges: usize, declares: bool) -> String {
        let mut text = self.node(declares, false);
        for _ in 0..[0, 1, 1, 1, 2][self.random.usize(0..5)].max(least_edges) {
            let length = self.pick(&["", "", "", "", "", "*0..1", "*..2", "*2", "*0..2", "*0"]);
            let types =
                self.pick(&[":requires", ":enables", ":requires|enables", ":affects|runs|preserves", ""]);
            let types = if types.is_empty() && !length.is_empty() { ":enables" } else { types };
            let name = match declares && !self.one_in(3) {
                true => self.declare(if length.is_empty() { Edge } else { Edges }),
                false => String::new(),
            };
            let fields = if self.one_in(10) { self.pick(&[" {of: 40}", " {declared: true}"]) } else { "" };
            let (left, right) = [("-", "->"), ("-", "->"), ("<-", "-"), ("-", "-")][self.random.usize(0..4)];
            text += &format!("{left}[{name}{types}{length}{fields}]{right}{}", self.node(declares, true));
        }
        if declares && self.one_in(3) { format!("{} = {text}", self.declare(Path)) } else { text }
    }

    fn node(&mut self, declares: bool, is_wide: bool) -> String {
        let earlier = self.variable(Node).filter(|_| self.one_in(4) ^ !is_wide);
        let is_wide = is_wide || earlier.is_some();
        let name = earlier
            .unwrap_or_else(|| if declares && !self.one_in(5) { self.declare(Node) } else { String::new() });
        let form = if is_wide && !self.one_in(6) {
            ""
        } else {
            self.pick(&["#L", "#L", " {name: #N}", ":Pass {level: 'loop'}"])
        };
        format!("({name}{})", self.fill(form, 0))
    }

    fn union_part(&mut self) -> String {
        self.scope.clear();
        self.clauses() + &self.fill("RETURN #a AS a, #b AS b", 1)
    }

    /// Also returns whether it fixes the order of the rows.
    fn projection(&mut self, keyword: &str) -> (String, bool) {
        let aggregates = self.one_in(3);
        let (mut items, mut scope, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        for index in 0..self.random.usize(1..4) {
            let (value, kind) = if aggregates && (index == 0 || self.one_in(3)) {
                self.aggregate()
            } else if !self.scope.is_empty() && self.one_in(2) {
                self.scope[self.random.usize(..self.scope.len())].clone()
            } else {
                let (kind, depth) = (self.sortable(), self.random.usize(1..4));
                (self.expression(kind, depth), kind)
            };
            self.names += 1;
            let name = format!("v{}", self.names);
            let key = if self.one_in(4) && value.starts_with("count") { &value } else { &name };
            let key = if kind == Node { format!("{key}.id") } else { key.clone() };
            keys.push((kind == Node || SORTABLE.contains(&kind)).then(|| key + self.pick(&["", " DESC"])));
            items.push(format!("{value} AS {name}"));
            scope.push((name, kind));
        }
        let keeps_all = !self.scope.is_empty() && self.one_in(if keyword == "WITH" { 3 } else { 10 });
        let head = [keyword, self.pick(&[" ", " ", " ", " DISTINCT "]), if keeps_all { "*, " } else { "" }];
        let text = head.concat() + &items.join(", ");
        self.scope.retain(|_| keeps_all);
        self.scope.extend(scope);
        match keys.into_iter().collect::<Option<Vec<_>>>().filter(|_| !keeps_all && self.one_in(2)) {
            Some(keys) => {
                let cut = self.pick(&["", "", " LIMIT 3", " SKIP 1", " SKIP 1 LIMIT 1 + 1"]);
                (format!("{text} ORDER BY {}{cut}", keys.join(", ")), true)
            }
            None => (text, false),
        }
    }

    /// Floats are rounded, as their sum depends on the order of the rows.
    fn aggregate(&mut self) -> (String, Kind) {
        #[rustfmt::skip]
        let forms = [
            ("count(*)", Int), ("count(#a)", Int), ("count(DISTINCT #a)", Int), ("count(DISTINCT #v)", Int),
            ("count(#e) * 2 + count(*)", Int), ("size(collect(#a))", Int), ("size(collect(DISTINCT #l))", Int),
            ("sum(#i % 100)", Int), ("sum(DISTINCT #i % 100)", Int), ("min(#i)", Int), ("max(#t)", Text),
            ("min(#b)", Bool), ("max(#a) = min(#a)", Bool), ("round(sum(#f % 9) + 1e-7, 3)", Float),
            ("round(avg(#n % 9) + 1e-7, 3)", Float), ("round(stDev(#n % 9) + 1e-7, 3)", Float),
            ("round(stDevP(#n % 9) + 1e-7, 3)", Float), ("percentileDisc(#i, 0.5)", Int),
            ("percentileCont(#f, 0.3)", Float), ("any(n IN collect(#v) WHERE n#L)", Bool),
        ];
        let (form, kind) = forms[self.random.usize(..forms.len())];
        (self.fill(form, 1), kind)
    }

    fn expression(&mut self, kind: Kind, depth: usize) -> String {
        let kind = if self.one_in(80) { self.sortable() } else { kind };
        let variable = self.variable(kind);
        if depth == 0
            || self.one_in(5)
            || (variable.is_some() && !SORTABLE.contains(&kind) && !self.one_in(4))
        {
            let takes_constant = SORTABLE.contains(&kind) && self.one_in(3);
            return variable
                .filter(|_| !takes_constant)
                .unwrap_or_else(|| self.pick(constants(kind)).to_owned());
        }
        if self.one_in(8) {
            let [first, second] = [(); 2].map(|()| self.expression(kind, depth - 1));
            return match self.random.usize(0..4) {
                0 => format!("coalesce({first}, {second})"),
                1 => format!("[{first}, {second}][{}]", self.part('j', 0)),
                2 => format!("CASE WHEN {} THEN {first} ELSE {second} END", self.part('b', depth - 1)),
                _ => format!("CASE {} THEN {first} END", self.fill("#a WHEN #a", depth - 1)),
            };
        }
        // A form that reads the graph is of little use while no variable leads into it.
        let has_graph = self.scope.iter().any(|(_, kind)| !SORTABLE.contains(kind));
        let mut form = self.pick(forms(kind));
        if !has_graph && ["#v", "#e", "#p", "#V"].iter().any(|part| form.contains(part)) {
            form = self.pick(forms(kind));
        }
        self.fill(form, depth - 1)
    }

    fn fill(&mut self, form: &str, depth: usize) -> String {
        let mut pieces = form.split('#');
        let first = pieces.next().unwrap().to_owned();
        pieces
            .fold(first, |text, piece| text + &self.part(piece.chars().next().unwrap(), depth) + &piece[1..])
    }

    #[rustfmt::skip]
    fn part(&mut self, letter: char, depth: usize) -> String {
        let kind = match letter {
            'b' => Bool, 'i' => Int, 'f' => Float, 't' => Text, 'l' => List, 'm' => Map,
            'v' => Node, 'e' => Edge, 'p' => Path, 'V' => Nodes, 'R' => Edges,
            'a' => self.sortable(),
            'n' => if self.one_in(2) { Int } else { Float },
            'q' | 'c' | 'E' | 'C' => return self.with_own_variables(letter, depth),
            _ => return self.pick(match letter {
                '=' => &["=", "<>"],
                '<' => &["<", "<=", ">", ">="],
                '+' => &["+", "-", "*", "/", "%"],
                'd' => &["0", "1", "2", "3", "5"],
                'j' => &["0", "1", "2", "-1", "-2", "9", "-9", "null"],
                'L' => &[":Pass", ":LoopPass", ":AnalysisPass", ":FunctionPass", ":Program"],
                'N' => &["'licm'", "'gvn'", "'domtree'", "'aa'", "'O3'"],
                'x' => &["'l.*'", "'.*'", "'(?i)[A-L]+.?'", "'\\\\w+'", "'a|gvn'", "'^[^a]{1,3}$'", "'.*\\\\s.*'", "'\\\\d*'"],
                _ => unreachable!("no part #{letter}"),
            }).to_owned(),
        };
        self.expression(kind, depth)
    }

    /// A quantifier, a comprehension, a test of a pattern or a count of its matches.
    fn with_own_variables(&mut self, letter: char, depth: usize) -> String {
        let outside = self.scope.len();
        let text = match letter {
            'q' | 'c' => {
                let (list, kind) = self.list();
                let head = format!("{} IN {list}", self.declare(kind));
                let quantifier = self.pick(&["all", "any", "none", "single"]);
                match letter {
                    'q' => format!("{quantifier}({head} WHERE {})", self.expression(Bool, depth.max(1))),
                    _ => format!("[{head}{} | {}]", self.filter(depth), self.part('a', depth.max(1))),
                }
            }
            'E' if self.one_in(2) => format!("exists({})", self.pattern(1, false)),
            'E' => format!("EXISTS {{ MATCH {}{} }}", self.pattern(1, true), self.filter(depth)),
            _ => format!("size([{}{} | 1])", self.pattern(1, true), self.filter(depth)),
        };
        self.scope.truncate(outside);
        text
    }

    /// A list, and the kind of its elements.
    fn list(&mut self) -> (String, Kind) {
        let has_graph = self.scope.iter().any(|(_, kind)| !SORTABLE.contains(kind));
        match self.random.usize(0..if has_graph { 7 } else { 4 }) {
            0 => (self.expression(List, 1), self.sortable()),
            1..=3 => {
                let kind = self.sortable();
                (format!("[{}]", [(); 3].map(|()| self.expression(kind, 0)).join(", ")), kind)
            }
            4 | 5 => (self.expression(Nodes, 1), Node),
            _ => (self.expression(Edges, 1), Edge),
        }
    }

    fn declare(&mut self, kind: Kind) -> String {
        self.names += 1;
        self.scope.push((format!("v{}", self.names), kind));
        format!("v{}", self.names)
    }

    fn variable(&mut self, kind: Kind) -> Option<String> {
        let fitting: Vec<_> = self.scope.iter().filter(|(_, other)| *other == kind).collect();
        self.random.choice(fitting).map(|(name, _)| name.clone())
    }

    fn sortable(&mut self) -> Kind {
        [Bool, Bool, Int, Int, Float, Float, Text, Text, List, List, Map][self.random.usize(0..11)]
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }
}
