// The crashes, time-outs and miscompiles, with the commands that repeat them.
MATCH (f:Failure)
RETURN f.kind AS kind, f.pass AS pass, f.after AS after, f.program AS program, f.message AS message,
  f.commands AS commands
ORDER BY kind, pass, after, program, message, commands
