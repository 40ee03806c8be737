format_version: 1
llvm_version: 19
Hoist:
  analysis: false
  arg: hoist
  level: loop
  also:
  - arg: hoist-nest
    level: function
  parent: PassInfoMixin
  parameters:
  - eager
  description: Hoists invariant code
  file: Hoist.cpp
  line: 12
  requires:
  - Loops
  preserves:
  - CFGAnalyses
  abandons:
  - Loops
  evidence:
    requires:
      Loops:
        file: Util.cpp
        line: 4
        via: findLoops
        conditional: true
        cached_only: true
    preserves:
      CFGAnalyses:
        line: 20
Loops:
  analysis: true
  arg: loops
  level: function
  manager: legacy
  parent: FunctionPass
  file: Loops.cpp
  sets:
  - CFGAnalyses
  requires: []
  preserves: []
pipelines:
- name: early
  passes:
  - Hoist
unresolved:
- file: Hoist.cpp
  line: 30
  message: cannot tell what `f()` preserves
