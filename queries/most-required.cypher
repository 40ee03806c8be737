// The analyses that the most passes ask for.
// $limit = 20: the most rows
MATCH (p:Pass)-[:requires]->(a:AnalysisPass)
RETURN a.name AS analysis, a.level AS level, count(p) AS passes
ORDER BY passes DESC, analysis, level
LIMIT $limit
