// What each pass does to one program.
// $program: the name of a program
MATCH (:Program {name: $program})<-[r:affects]-(p:Pass)
RETURN p.name AS pass, r.distance AS distance, r.size_change AS size_change, r.speedup AS speedup,
  r.ablation AS ablation
ORDER BY coalesce(distance, -1) DESC, pass, speedup, ablation
