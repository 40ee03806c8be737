// The steps that are needed in one pipeline, against their counterparts in another.
// $pipeline = "O2": the name of a pipeline
// $against = "O3": the name of another
MATCH (:Step {pipeline: $pipeline, position: 0}), (:Step {pipeline: $against, position: 0})
MATCH (s:Step)
WHERE s.pipeline IN [$pipeline, $against]
WITH s.alias AS step, collect(s) AS both
WITH step, head([s IN both WHERE s.pipeline = $pipeline]) AS a, head([s IN both WHERE s.pipeline = $against]) AS b
WHERE a.needed > 0 OR b.needed > 0
RETURN step, a.position AS position, a.needed AS needed, a.ablation AS ablation,
  b.position AS against_position, b.needed AS against_needed, b.ablation AS against_ablation
ORDER BY coalesce(against_position, position), step
