// The passes that claim to keep the CFG or everything, and did not.
MATCH (f:Finding {kind: "false_preserve"})
RETURN f.pass AS pass, f.analysis AS analysis, f.detail AS detail
ORDER BY pass, analysis, detail
