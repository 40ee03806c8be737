// The passes whose second run changes more.
MATCH (p:Pass)
WHERE p.idempotent = false
RETURN p.name AS pass, p.level AS level, p.functions_changed AS functions_changed
ORDER BY functions_changed DESC, pass, level
