// The passes that changed nothing, alone or in -O3, and how many others wake them.
MATCH (p:Pass)
WHERE p.functions_changed = 0
OPTIONAL MATCH (p)-[alone:affects]->(:Program)
WHERE alone.distance > 0
WITH p, count(alone) AS programs
OPTIONAL MATCH (p)<-[step:runs]-(:Pipeline)
WHERE step.functions_changed > 0 OR (step.functions_changed = 0 AND coalesce(step.distance, 1) > 0)
WITH p, programs, count(step) AS steps
WHERE programs = 0 AND steps = 0
OPTIONAL MATCH (p)<-[:enables]-(enabler:Pass)
RETURN p.name AS pass, p.level AS level, count(enabler) AS enablers
ORDER BY enablers, pass, level
