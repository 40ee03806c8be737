// The passes that were seen to throw an analysis away.
// $analysis: the name of an analysis
MATCH (:AnalysisPass {name: $analysis})<-[:invalidates]-(p:Pass)
WITH DISTINCT p
RETURN p.name AS pass, p.level AS level, p.functions_changed AS functions_changed
ORDER BY coalesce(functions_changed, -1) DESC, pass, level
