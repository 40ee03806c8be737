// What a step depends on, what depends on it, and its other edges.
// $step: a position, or a pass and its occurrence such as instcombine#3
// $pipeline = "O3": the name of a pipeline
MATCH (s:Step {pipeline: $pipeline})-[r:feeds|starves|covers|leaves_work_for]-(other:Step)
WHERE s.position = $step OR s.alias = $step OR s.name = $step
WITH DISTINCT s, r, other, type(r) + CASE WHEN startNode(r) = s THEN '' ELSE ' it' END AS role
WITH s, r, other, CASE role
  WHEN 'feeds it' THEN 'depends on' WHEN 'feeds' THEN 'feeds'
  WHEN 'starves it' THEN 'is starved by' WHEN 'covers it' THEN 'is covered by'
  WHEN 'leaves_work_for it' THEN 'runs too early for' ELSE replace(role, '_', ' ') END AS relation
RETURN s.position AS position, relation, other.name AS other, other.position AS other_position,
  r.functions AS functions, r.lasting AS lasting, r.programs AS programs, r.witness AS witness
ORDER BY position, relation IN ['depends on', 'feeds'] DESC, relation, lasting DESC, functions DESC, other_position
