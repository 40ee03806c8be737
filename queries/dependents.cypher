// All that depends on an analysis, directly or through others.
// $analysis: the name of an analysis
// $depth = 4: how many steps to follow
MATCH path = (:AnalysisPass {name: $analysis})<-[:requires*1..$depth]-(p:Pass)
RETURN p.name AS pass, p.level AS level, p:AnalysisPass AS is_analysis, min(length(path)) AS depth
ORDER BY depth, pass, level, is_analysis
