// A pass's dependencies as edges, for --format svg.
// $pass: the name of a pass
// $depth = 2: how many steps to follow
MATCH path = (:Pass {name: $pass})-[:requires*0..$depth]->(a:Pass)
WHERE length(path) < $depth
WITH DISTINCT a
MATCH (a)-[r:requires]->(b:Pass)
RETURN r AS edge
ORDER BY a.id, b.id
