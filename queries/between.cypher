// Every relation between two passes.
// $pass: the name of a pass
// $other: the name of another pass
MATCH (a:Pass)-[r:enables|undoes|subsumes|blocks|conflicts|order_matters|independent_of]->(b:Pass)
WHERE (a.name = $pass AND b.name = $other) OR (a.name = $other AND b.name = $pass)
RETURN a.name AS first, type(r) AS relation, b.name AS second, r.functions AS functions, r.of AS of,
  r.witness AS witness
ORDER BY relation, first, functions, witness
