// The features that set the functions a step harms apart from the rest, the most telling first.
// $step: a position, or a pass and its occurrence such as instcombine#3
// $pipeline = "O3": the name of a pipeline
MATCH (s:Step {pipeline: $pipeline})-[:harms]->(f:Function)
WHERE s.position = $step OR s.alias = $step OR s.name = $step
WITH collect(DISTINCT f.id) AS harmed
MATCH (f:Function)
WHERE size(harmed) > 0 AND f.optimized_size IS NOT NULL
WITH f, f.id IN harmed AS is_harmed
UNWIND ['size', 'loops', 'depth', 'calls', 'memory_operations', 'vector_operations'] AS feature
WITH feature, count(CASE WHEN is_harmed THEN 1 END) AS harmed, stDevP(f[feature]) AS spread,
  avg(CASE WHEN is_harmed THEN f[feature] END) AS mean_if_harmed,
  avg(CASE WHEN NOT is_harmed THEN f[feature] END) AS mean_of_others
RETURN feature, harmed, round(mean_if_harmed, 6) AS mean_if_harmed, round(mean_of_others, 6) AS mean_of_others,
  round(CASE WHEN spread > 0 THEN (mean_if_harmed - mean_of_others) / spread ELSE 0.0 END, 6) AS deviations
ORDER BY abs(deviations) DESC, feature
