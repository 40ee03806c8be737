// The analyses that no pass asks for.
MATCH (a:AnalysisPass)
WHERE NOT (a)<-[:requires]-()
RETURN a.name AS analysis, a.level AS level, a.file AS file
ORDER BY analysis, level, file
