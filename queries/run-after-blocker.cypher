// Where a step keeps another from work that would make a function better.
// $pipeline = "O3": the name of a pipeline
// $within = 1000: the most steps between the two
MATCH (b:Step {pipeline: $pipeline})-[r:starves]->(p:Step)
WHERE abs(p.position - b.position) <= $within
RETURN p.name AS pass, p.position AS position, b.name AS blocker, b.position AS blocker_position,
  r.functions AS functions, r.witness AS witness, r.programs AS programs
ORDER BY functions DESC, position, blocker_position
