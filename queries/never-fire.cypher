// The passes that changed nothing alone, and how many others wake them.
MATCH (p:Pass)
WHERE p.functions_changed = 0
OPTIONAL MATCH (p)<-[:enables]-(enabler:Pass)
RETURN p.name AS pass, p.level AS level, count(enabler) AS enablers
ORDER BY enablers, pass, level
