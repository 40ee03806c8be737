// The programs that -O3 would make faster without one of its passes.
// $below = 0.999: the ablation under which a program counts as slowed
// $limit = 20: the most rows
MATCH (p:Pass)-[r:affects]->(input:Program)
WHERE r.ablation < $below
RETURN p.name AS pass, input.name AS program, r.ablation AS ablation
ORDER BY ablation, pass, program
LIMIT $limit
