// The passes that revert another's edits, most often first.
// $limit = 20: the most rows
MATCH (a:Pass)-[r:undoes]->(b:Pass)
RETURN a.name AS pass, b.name AS undoes, r.edits AS edits, r.functions AS functions, r.witness AS witness
ORDER BY functions DESC, edits DESC, pass, undoes, witness
LIMIT $limit
