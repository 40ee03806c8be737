// The passes that never changed the CFG yet throw its analyses away, costliest first.
MATCH (f:Finding {kind: "could_preserve"})
RETURN f.pass AS pass, f.recomputations AS recomputations, f.detail AS detail
ORDER BY coalesce(recomputations, -1) DESC, pass, detail
