use super::*;

fn query(text: &str) -> Query {
    Query::new(text, Properties::new()).unwrap()
}

/// In `marked`, `@` stands where the map's name must be added.
#[track_caller]
fn confines(marked: &str) {
    let plain = marked.replace(" {@}", "").replace("{@}", "").replace("@, ", "");
    assert_eq!(query(&plain).confined_to("m").text(), marked.replace('@', "passmap: \"m\""));
}

#[test]
fn every_node_pattern_is_confined() {
    confines("match (p {@, name: 'a(b)'})-[:requires*0..2]->(q {@}) return p, q");
    confines("MATCH (a {@}), x = (b:Pass {@}), ({@})<--(c:`A B` {@}) RETURN count(a), (b)");
    confines("match (a {@}) where not (a {@})-[:blocks]-({@}) return [(a {@})-->(b {@}) | b.name]");
    confines("return count { (n:Pass {@}) }, exists { match (m {@}) }");
    confines("match p = shortestPath((a {@})-[*]-(b:A|B {@})) return p");
}

#[test]
fn expressions_strings_and_comments_are_left_alone() {
    confines("with 1 as a, [2] as b where a = (a) return b[0] - (a), size(b), (a), '(a)-->(b)'");
    confines("match (a {passmap: 'other'}) /* match (b) */ return coalesce(a, (a))");
}

#[test]
fn columns_are_named_as_typed() {
    let columns =
        query("match (p) return distinct p.name, count( p ) , {a: 1, b: 2} as `x y`, p.limit order by 1;")
            .columns();
    assert_eq!(columns, ["p.name", "count( p )", "x y", "p.limit"]);
    assert_eq!(query("call { return 1 as a } return *, a as b union return 2").columns(), ["*", "b"]);
}

#[test]
fn only_clauses_count_as_writing() {
    for text in ["create (n)", "match (n) set n.a = 1", "match (n) detach delete n", "drop database x"] {
        assert!(matches!(Query::new(text, Properties::new()), Err(QueryError::Writes)), "{text}");
    }
    query("match (n {set: 'create (x)'}) with n.delete as merge return merge order by merge // drop x");
}

#[test]
fn a_parameter_can_bound_a_path() {
    let parameters = Properties::from([("n".to_owned(), Value::Int(3))]);
    let query = Query::new("match ()-[:requires*1..$n]->() return 2 * $n", parameters).unwrap();
    assert_eq!(query.text(), "match ()-[:requires*1..3]->() return 2 * $n");
    assert_eq!(query.stand_alone(), "match ()-[:requires*1..3]->() return 2 * 3");
}

#[test]
fn silent_mistakes_get_hints() {
    let hints = query("match (p:pass {nmae: 'a'})-[requires*]->(:RegionPass)-[:ENABLES]-() return p.speed")
        .mistakes();
    let wanted = ["mean `Pass`", "write `:requires`", "mean `enables`", "mean `name`", "property `speed`"];
    assert_eq!(hints.len(), wanted.len(), "{hints:?}");
    for (hint, words) in hints.iter().zip(wanted) {
        assert!(hint.contains(words), "{hint}");
    }
}

#[test]
fn no_prefix_of_a_query_panics() {
    let text = "]-(é) match (p:`a``b` {x: 'é\\'', y: $`k`})<-[r:a|b*1..$n]-((q)) /* é */ return p {.a}, * as";
    for (end, _) in text.char_indices() {
        let parameters = ["k", "n"].map(|name| (name.to_owned(), Value::Int(1)));
        if let Ok(query) = Query::new(&text[..end], parameters.into()) {
            assert!(query.confined_to("m").text().len() >= query.text().len());
            let _ = (query.columns(), query.mistakes(), query.neo4j_only(), query.stand_alone());
        }
    }
}
