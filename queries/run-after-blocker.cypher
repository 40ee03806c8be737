// Where a pipeline runs a pass just after a pass that blocks it.
// $pipeline = "O3": the name of a pipeline
// $within = 1: the most steps from the blocker to the pass
MATCH (:Pipeline {name: $pipeline})-[run:runs]->(b:Pass)
WITH b, collect(run.position) AS runs
MATCH (b)-[r:blocks]->(p:Pass)
WITH p, collect({name: b.name, runs: runs, functions: r.functions, witness: r.witness}) AS blockers
MATCH (p)<-[run:runs]-(:Pipeline {name: $pipeline})
WITH p.name AS pass, run.position AS position, blockers
UNWIND blockers AS earlier
UNWIND [at IN earlier.runs WHERE at < position AND at >= position - $within] AS blocker_position
RETURN pass, position, earlier.name AS blocker, blocker_position, earlier.functions AS functions,
  earlier.witness AS witness
ORDER BY functions DESC, position, blocker_position
