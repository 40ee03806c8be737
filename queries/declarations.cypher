// What a pass requires, preserves and invalidates, and where it says so.
// $pass: the name of a pass
MATCH (:Pass {name: $pass})-[r:requires|preserves|invalidates]->(a:AnalysisPass)
RETURN type(r) AS relation, a.name AS analysis, r.declared AS declared, r.observed AS observed,
  r.via AS via, r.file AS file, r.line AS line
ORDER BY relation DESC, analysis, file, line, declared, observed, via
