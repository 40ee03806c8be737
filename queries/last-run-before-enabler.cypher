// The steps that leave work for a pass after its last run, so that no later step picks it up.
// $pipeline = "O3": the name of a pipeline
// $limit = 20: the most rows
MATCH (e:Step {pipeline: $pipeline})-[r:leaves_work_for]->(p:Step)
RETURN p.name AS pass, p.position AS last_run, e.name AS enabler, e.position AS enabler_run,
  r.functions AS functions, r.witness AS witness, r.programs AS programs
ORDER BY functions DESC, last_run, enabler_run
LIMIT $limit
