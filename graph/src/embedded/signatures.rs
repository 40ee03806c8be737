//! The functions that the engine has: their names, and the types that they take and give.

use super::types::Type;

#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Abs, Ceil, Floor, Round, Sign, Sqrt, Exp, Log, Log10, E, Pi, Rand, IsNan,
    ToBoolean, ToFloat, ToInteger, ToString,
    Left, Right, Substring, Replace, Split, ToLower, ToUpper, Trim, LeftTrim, RightTrim,
    StartsWith, EndsWith, Contains, Matches,
    Size, IsEmpty, Reverse, Head, Last, Tail, Range, Coalesce,
    Keys, Properties, Labels, EdgeType, StartNode, EndNode, Length, Nodes, Edges,
}

#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq)]
pub enum Reducer { Count, Collect, Sum, Avg, Min, Max, StDev, StDevP, PercentileCont, PercentileDisc }

#[derive(Clone, Copy)]
pub enum Callee {
    Function(Function),
    Reducer(Reducer),
}

pub struct Signature {
    pub callee: Callee,
    pub takes: Vec<Type>,
    /// How many of the last arguments may be left out.
    pub optional: usize,
    pub gives: Type,
}

/// The function called `name` in lower case, for arguments of the types `given`.
#[rustfmt::skip]
pub fn signature(name: &str, given: &[Type]) -> Option<Signature> {
    use Function as F;
    use Reducer as R;
    let (number, integer, float, text) = (Type::NUMBER, Type::INTEGER, Type::FLOAT, Type::TEXT);
    let (list, any) = (Type::LIST, Type::ANY);
    let first = given.first().copied().unwrap_or(any);
    let first_number = if first.is(number) { first } else { number };
    let function = |it, takes: &[Type], gives| Signature { callee: Callee::Function(it), takes: takes.to_vec(), optional: 0, gives };
    let reducer = |it, takes: &[Type], gives| Signature { callee: Callee::Reducer(it), takes: takes.to_vec(), optional: 0, gives };
    let last_optional = |signature| Signature { optional: 1, ..signature };
    Some(match name {
        "abs" => function(F::Abs, &[number], first_number),
        "ceil" => function(F::Ceil, &[number], float),
        "floor" => function(F::Floor, &[number], float),
        "round" => last_optional(function(F::Round, &[number, integer], float)),
        "sign" => function(F::Sign, &[number], integer),
        "sqrt" => function(F::Sqrt, &[number], float),
        "exp" => function(F::Exp, &[number], float),
        "log" => function(F::Log, &[number], float),
        "log10" => function(F::Log10, &[number], float),
        "e" => function(F::E, &[], float),
        "pi" => function(F::Pi, &[], float),
        "rand" => function(F::Rand, &[], float),
        "isnan" => function(F::IsNan, &[number], Type::BOOLEAN),
        "toboolean" => function(F::ToBoolean, &[text.or(integer).or(Type::BOOLEAN)], Type::BOOLEAN),
        "tofloat" => function(F::ToFloat, &[text.or(number)], float),
        "tointeger" => function(F::ToInteger, &[Type::SCALAR], integer),
        "tostring" => function(F::ToString, &[Type::SCALAR], text),
        "left" => function(F::Left, &[text, integer], text),
        "right" => function(F::Right, &[text, integer], text),
        "substring" => last_optional(function(F::Substring, &[text, integer, integer], text)),
        "replace" => function(F::Replace, &[text, text, text], text),
        "split" => function(F::Split, &[text, text], text.list()),
        "tolower" => function(F::ToLower, &[text], text),
        "toupper" => function(F::ToUpper, &[text], text),
        "trim" => function(F::Trim, &[text], text),
        "ltrim" => function(F::LeftTrim, &[text], text),
        "rtrim" => function(F::RightTrim, &[text], text),
        "size" => function(F::Size, &[text.or(list)], integer),
        "isempty" => function(F::IsEmpty, &[text.or(list).or(Type::MAP)], Type::BOOLEAN),
        "reverse" => function(F::Reverse, &[text.or(list)], first),
        "head" => function(F::Head, &[list], first.element()),
        "last" => function(F::Last, &[list], first.element()),
        "tail" => function(F::Tail, &[list], first.element().list()),
        "range" => last_optional(function(F::Range, &[integer; 3], integer.list())),
        "coalesce" => function(F::Coalesce, &vec![any; given.len().max(1)], Type::either(given.iter().copied())),
        "keys" => function(F::Keys, &[Type::KEYED], text.list()),
        "properties" => function(F::Properties, &[Type::KEYED], Type::MAP),
        "labels" => function(F::Labels, &[Type::NODE], text.list()),
        "type" => function(F::EdgeType, &[Type::EDGE], text),
        "startnode" => function(F::StartNode, &[Type::EDGE], Type::NODE),
        "endnode" => function(F::EndNode, &[Type::EDGE], Type::NODE),
        "length" => function(F::Length, &[Type::PATH], integer),
        "nodes" => function(F::Nodes, &[Type::PATH], Type::NODE.list()),
        "relationships" => function(F::Edges, &[Type::PATH], Type::EDGE.list()),
        "count" => reducer(R::Count, &[any], integer),
        "collect" => reducer(R::Collect, &[any], first.list()),
        "sum" => reducer(R::Sum, &[number], first_number),
        "avg" => reducer(R::Avg, &[number], number),
        "min" => reducer(R::Min, &[any], first),
        "max" => reducer(R::Max, &[any], first),
        "stdev" => reducer(R::StDev, &[number], float),
        "stdevp" => reducer(R::StDevP, &[number], float),
        "percentilecont" => reducer(R::PercentileCont, &[number, number], float),
        "percentiledisc" => reducer(R::PercentileDisc, &[number, number], first_number),
        _ => return None,
    })
}
