// The passes that keep an analysis when they change code.
// $analysis: the name of an analysis
MATCH (:AnalysisPass {name: $analysis})<-[r:preserves]-(p:Pass)
RETURN p.name AS pass, p.level AS level, r.declared AS declared, r.observed AS observed, r.via AS via
ORDER BY pass, level, declared, observed, via
