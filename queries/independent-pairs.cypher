// The pairs of passes that change the same functions and never interact.
MATCH (a:Pass)-[r:independent_of]->(b:Pass)
RETURN a.name AS first, b.name AS second, r.functions AS functions
ORDER BY functions DESC, first, second
