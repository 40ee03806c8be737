// In how many programs each edge from one pass to another holds: between the passes alone, and between their steps.
// $pass: the name of a pass
// $other: the name of another
MATCH (:Program)
WITH count(*) AS total
MATCH (a:Pass {name: $pass})-[r]-(b:Pass {name: $other})
WHERE r.programs IS NOT NULL AND (startNode(r) = a OR type(r) IN ['conflicts', 'order_matters', 'independent_of'])
RETURN DISTINCT type(r) AS edge, 'alone' AS place, r.programs AS programs, total AS of_programs, r.functions AS functions
UNION
MATCH (:Program)
WITH count(*) AS total
MATCH (a:Step {name: $pass})-[r]->(b:Step {name: $other})
RETURN type(r) AS edge, a.pipeline + ' ' + toString(a.position) + ' to ' + toString(b.position) AS place,
  r.programs AS programs, total AS of_programs, r.functions AS functions
