version: 1
llvm: 19
jobs: 2
opt-flags: [-unroll-threshold=0]
passes: sroa
map:
  inputs: [sum.ll]
  passes: [gvn, early-cse]
  output: maps/small
  no-measure: true
