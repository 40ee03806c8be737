// What a pass was seen to do that its source does not say.
MATCH (f:Finding {kind: "seen_not_declared"})
RETURN f.pass AS pass, f.analysis AS analysis, f.detail AS detail
ORDER BY pass, analysis, detail
