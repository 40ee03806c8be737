// The analyses that a pass needs, directly or through others.
// $pass: the name of a pass
// $depth = 2: how many steps to follow
MATCH path = (:Pass {name: $pass})-[:requires*1..$depth]->(a:AnalysisPass)
RETURN a.name AS analysis, a.level AS level, min(length(path)) AS depth
ORDER BY depth, analysis, level
