// In how many programs each edge from one pass to another holds: between the passes alone, and between their steps.
// $pass: the name of a pass
// $other: the name of another
MATCH (:Program)
WITH count(*) AS total
MATCH (a {name: $pass})-[r]-(b {name: $other})
WHERE r.programs IS NOT NULL AND (startNode(r) = a OR type(r) IN ['conflicts', 'order_matters', 'independent_of'])
WITH DISTINCT a, r, b, total
RETURN type(r) AS edge, a.position AS position, b.position AS other_position,
  CASE WHEN a:Step THEN a.pipeline ELSE 'alone' END AS place, r.programs AS programs, total AS of_programs,
  r.functions AS functions
ORDER BY place = 'alone' DESC, place, programs DESC, position, other_position, edge, functions
