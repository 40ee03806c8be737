// The pairs of passes that enable one another, and so may pay to repeat.
// $limit = 20: the most rows
MATCH (a:Pass)-[there:enables]->(b:Pass)
WHERE a.id < b.id
MATCH (b)-[back:enables]->(a)
RETURN a.name AS first, b.name AS second, there.functions AS forward, back.functions AS backward
ORDER BY forward * backward DESC, first, second, forward
LIMIT $limit
