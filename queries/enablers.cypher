// The passes after which a pass does more.
// $pass: the name of a pass
MATCH (other:Pass)-[r:enables]->(:Pass {name: $pass})
RETURN other.name AS enabler, r.edits AS edits, r.functions AS functions, r.of AS of, r.witness AS witness
ORDER BY functions DESC, edits DESC, enabler, witness
