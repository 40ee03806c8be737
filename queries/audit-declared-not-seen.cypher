// What a pass's source says that was never seen.
MATCH (f:Finding {kind: "declared_not_seen"})
RETURN f.pass AS pass, f.analysis AS analysis, f.detail AS detail
ORDER BY pass, analysis, detail
