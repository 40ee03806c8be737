// The pairs of passes whose two orders differ most.
// $limit = 20: the most rows
MATCH (a:Pass)-[r:order_matters]->(b:Pass)
RETURN a.name AS first, b.name AS second, r.distance AS distance, r.functions AS functions,
  r.better_first AS better_first, r.witness AS witness
ORDER BY distance DESC, first, second, witness
LIMIT $limit
