// The steps of a pipeline, in order.
// $pipeline = "O3": the name of a pipeline
MATCH (:Pipeline {name: $pipeline})-[r:runs]->(:Pass)
RETURN r.position AS position, r.text AS step, r.adaptors AS adaptors, r.functions_changed AS functions_changed,
  r.distance AS distance
ORDER BY position
