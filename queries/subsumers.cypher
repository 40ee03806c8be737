// The passes that do some of a pass's work for it.
// $pass: the name of a pass
MATCH (other:Pass)-[r:subsumes]->(:Pass {name: $pass})
RETURN other.name AS subsumer, r.edits AS edits, r.functions AS functions, r.of AS of, r.witness AS witness
ORDER BY functions DESC, edits DESC, subsumer, witness
