// The passes that -O3 would miss most, in executed instructions.
// $limit = 20: the most rows
MATCH (p:Pass)
WHERE p.ablation IS NOT NULL
RETURN p.name AS pass, p.ablation AS ablation, p.speedup AS speedup
ORDER BY ablation DESC, pass, speedup
LIMIT $limit
