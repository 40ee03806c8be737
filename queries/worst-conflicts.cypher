// The pairs of passes whose edits collide most.
// $limit = 20: the most rows
MATCH (a:Pass)-[r:conflicts]->(b:Pass)
RETURN a.name AS first, b.name AS second, r.size AS size, r.functions AS functions, r.of AS of,
  r.witness AS witness
ORDER BY size DESC, first, second, witness
LIMIT $limit
