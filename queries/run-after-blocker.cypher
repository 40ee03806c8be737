// Where a pipeline runs a pass just after a pass that blocks it.
// $pipeline = "O3": the name of a pipeline
// $within = 1: the most steps from the blocker to the pass
MATCH (:Pipeline {name: $pipeline})-[run:runs]->(p:Pass)
WITH collect({id: p.id, position: run.position}) AS steps
UNWIND steps AS step
UNWIND [s IN steps WHERE s.position < step.position AND s.position >= step.position - $within] AS earlier
WITH step.id AS pass_id, step.position AS position, earlier.id AS blocker_id, earlier.position AS blocker_position
MATCH (b:Pass {id: blocker_id})-[r:blocks]->(p:Pass {id: pass_id})
RETURN p.name AS pass, position, b.name AS blocker, blocker_position, r.functions AS functions,
  r.witness AS witness
ORDER BY functions DESC, position, blocker_position
