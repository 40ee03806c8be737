// The strongest enabling edges, for --format svg.
// $limit = 30: the most edges
MATCH (a:Pass)-[r:enables]->(b:Pass)
RETURN r AS edge
ORDER BY r.functions DESC, a.id, b.id
LIMIT $limit
