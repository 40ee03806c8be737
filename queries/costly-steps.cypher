// The steps that take most compile time for the least gain: in executed instructions, or else in functions helped.
// $pipeline = "O3": the name of a pipeline
// $limit = 20: the most rows
MATCH (f:Program)
WITH sum(f.functions) AS functions
MATCH (s:Step {pipeline: $pipeline, skippable: true})
// A gain of 0.1% halves a step's waste. Where nothing was measured, so does helping one function in a hundred.
WITH s, coalesce(s.ablation - 1, toFloat(s.helps + s.trades - s.harms) / functions / 10) AS gain
WITH s, s.time_share / (1 + 1000 * CASE WHEN gain > 0 THEN gain ELSE 0 END) AS waste
RETURN s.position AS position, s.alias AS step, s.time_share AS time_share, s.ablation AS ablation,
  s.needed AS needed, s.helps AS helps, s.harms AS harms, waste
ORDER BY waste DESC, position
LIMIT $limit
