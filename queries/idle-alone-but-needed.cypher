// The passes that change nothing alone, yet are needed in a pipeline, and the step that feeds each most.
// $pipeline = "O3": the name of a pipeline
MATCH (e:Experiment)
WITH split(replace(replace(replace(e.base, '(', ','), ')', ','), '<', ','), ',') AS base
MATCH (s:Step {pipeline: $pipeline})-[:instance_of]->(p:Pass {functions_changed: 0})
WHERE s.needed > 0 AND NOT s.name IN base AND all(edits IN [(p)-[r:affects]->() | r.distance] WHERE coalesce(edits, 0) = 0)
OPTIONAL MATCH (feeder:Step)-[r:feeds]->(s)
WITH p, s, feeder, r
ORDER BY r.functions DESC, feeder.position
WITH p, s, head(collect(feeder.name + ' at ' + toString(feeder.position))) AS fed_by
RETURN p.name AS pass, s.position AS position, s.needed AS needed, s.helps AS helps, s.ablation AS ablation, fed_by
ORDER BY needed DESC, position
