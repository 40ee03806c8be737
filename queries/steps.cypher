// What each step of a pipeline costs and is worth, in order.
// $pipeline = "O3": the name of a pipeline
MATCH (s:Step {pipeline: $pipeline})
RETURN s.position AS position, s.alias AS step, s.functions_changed AS functions_changed, s.needed AS needed,
  s.helps AS helps, s.harms AS harms, s.time_share AS time_share, s.ablation AS ablation
ORDER BY position
