// The cycles of three passes in which each enables the next.
// $functions = 10: the fewest functions in which each edge showed
// $limit = 20: the most rows
MATCH (a:Pass)-[ab:enables]->(b:Pass)
WHERE ab.functions >= $functions AND a.id < b.id
MATCH (b)-[bc:enables]->(c:Pass)
WHERE bc.functions >= $functions AND a.id < c.id AND b.id <> c.id
MATCH (c)-[ca:enables]->(a)
WHERE ca.functions >= $functions
RETURN a.name AS first, b.name AS second, c.name AS third,
  ab.functions + bc.functions + ca.functions AS functions
ORDER BY functions DESC, first, second, third
LIMIT $limit
