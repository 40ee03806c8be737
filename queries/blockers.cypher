// The passes after which a pass does less, though the code is still there.
// $pass: the name of a pass
MATCH (other:Pass)-[r:blocks]->(:Pass {name: $pass})
RETURN other.name AS blocker, r.edits AS edits, r.functions AS functions, r.of AS of, r.witness AS witness
ORDER BY functions DESC, edits DESC, blocker, witness
