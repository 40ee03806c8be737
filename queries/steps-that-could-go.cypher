// The steps without which, one at a time, every function ends the same.
// $pass = null: only the runs of this pass
// $pipeline = "O3": the name of a pipeline
MATCH (s:Step {pipeline: $pipeline, needed: 0, failed: 0})
WHERE coalesce(s.skippable, true) AND ($pass IS NULL OR s.name = split($pass, '<')[0])
OPTIONAL MATCH (other:Step)-[r:covers]->(s)
WITH s, other, r
ORDER BY r.functions DESC, other.position
WITH s, collect(other.name + ' at ' + toString(other.position))[..3] AS covered_by
RETURN s.position AS position, s.alias AS step, s.functions_changed AS functions_changed,
  s.time_share AS time_share, covered_by
ORDER BY position
