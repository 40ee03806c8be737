// How the variants of a pass differ when each runs alone, and whether one finds work after the other.
// $pass = null: only the variants of this pass
MATCH (a:Pass), (b:Pass)
WHERE a.pipeline IS NOT NULL AND b.pipeline IS NOT NULL AND a.bare_name = b.bare_name AND a.level = b.level
  AND a.name < b.name AND ($pass IS NULL OR a.bare_name = split($pass, '<')[0])
OPTIONAL MATCH (a)-[x:affects]->(:Program)<-[y:affects]-(b)
WITH a, b, count(x) AS programs,
  count(CASE WHEN x.distance <> y.distance OR x.size_change <> y.size_change OR x.speedup <> y.speedup THEN 1 END) AS differ
RETURN a.name AS variant, b.name AS other, differ AS programs_that_differ, programs,
  a.functions_changed AS functions_changed, b.functions_changed AS other_functions_changed,
  head([(a)-[r:order_matters]-(b) | r.witness]) AS witness
ORDER BY programs_that_differ DESC, variant, other
