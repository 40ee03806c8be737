// Where a pipeline runs a pass for the last time before a pass that enables it.
// $pipeline = "O3": the name of a pipeline
// $limit = 20: the most rows
MATCH (:Pipeline {name: $pipeline})-[run:runs]->(e:Pass)
WITH e, max(run.position) AS enabler_run
MATCH (e)-[r:enables]->(p:Pass)
WITH p, collect({name: e.name, run: enabler_run, functions: r.functions, witness: r.witness}) AS enablers
MATCH (p)<-[run:runs]-(:Pipeline {name: $pipeline})
WITH p.name AS pass, p.id AS id, enablers, max(run.position) AS last_run
UNWIND [e IN enablers WHERE e.run > last_run] AS later
RETURN pass, last_run, later.name AS enabler, later.run AS enabler_run, later.functions AS functions,
  later.witness AS witness
ORDER BY functions DESC, last_run, enabler_run
LIMIT $limit
