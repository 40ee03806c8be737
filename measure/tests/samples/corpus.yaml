# Version 1 of the format, with every key. Later versions of passmap must go on reading this file.
version: 1
programs:
  - name: average
    directory: average
    sources: ["*.c", scale.cpp]
    exclude: [unused.c]
    cflags: -DOFFSET=1
    cxxflags: [-DFACTOR=2]
    ldflags: [-L.]
    libraries: [m]
    dynamic: false
    args: [weights/first.txt, 0.50]
    environment: {UNIT: metres}
    stdin: numbers.txt
    data: [weights]
    output_files: [log.txt]
    expected_output: expected.txt
    tolerance: 1e-4
    exit_status: 3
    time_limit: 100
