// The passes that slow programs down when run alone.
// $below = 0.999: the speedup under which a program counts as slowed
MATCH (p:Pass)-[r:affects]->(input:Program)
WHERE r.speedup < $below
RETURN p.name AS pass, count(input) AS slowed, min(r.speedup) AS worst
ORDER BY worst, pass
