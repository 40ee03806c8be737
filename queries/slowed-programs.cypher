// The programs that a pass slows down, alone or within -O3.
// $pass: the name of a pass
// $below = 0.999: the speedup under which a program counts as slowed
MATCH (:Pass {name: $pass})-[r:affects]->(input:Program)
WHERE r.speedup < $below OR r.ablation < $below
RETURN input.name AS program, r.speedup AS speedup, r.ablation AS ablation
ORDER BY speedup, ablation, program
