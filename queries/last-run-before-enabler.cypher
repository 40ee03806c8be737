// Where a pipeline runs a pass for the last time before a pass that enables it.
// $pipeline = "O3": the name of a pipeline
// $limit = 20: the most rows
MATCH (:Pipeline {name: $pipeline})-[run:runs]->(p:Pass)
WITH p, max(run.position) AS last
WITH collect({id: p.id, last: last}) AS runs
MATCH (e:Pass)-[r:enables]->(p:Pass)
WITH p.name AS pass, e.name AS enabler, r.functions AS functions, r.witness AS witness,
  head([run IN runs WHERE run.id = p.id | run.last]) AS last_run,
  head([run IN runs WHERE run.id = e.id | run.last]) AS enabler_run
WHERE last_run < enabler_run
RETURN pass, last_run, enabler, enabler_run, functions, witness
ORDER BY functions DESC, pass, enabler, last_run, enabler_run
LIMIT $limit
