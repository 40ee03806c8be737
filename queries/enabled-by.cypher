// The passes that do more after a pass.
// $pass: the name of a pass
MATCH (:Pass {name: $pass})-[r:enables]->(other:Pass)
RETURN other.name AS enabled, r.edits AS edits, r.functions AS functions, r.of AS of, r.witness AS witness
ORDER BY functions DESC, edits DESC, enabled, witness
