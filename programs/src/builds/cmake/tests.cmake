# Writes the tests of the build in FOLDER to OUTPUT. `ctest --show-only` would write into the build, and leaves out
# the command of a test that is not built yet.
cmake_policy(VERSION 3.14)
string(ASCII 30 END_OF_RECORD)
string(ASCII 31 END_OF_WORD)

macro(record kind)
  set(line "${kind}${END_OF_WORD}${FOLDER}")
  math(EXPR last "${ARGUMENTS} - 1")
  foreach(index RANGE ${last})
    set(name "ARGV${index}")
    string(APPEND line "${END_OF_WORD}${${name}}")
  endforeach()
  file(APPEND "${OUTPUT}" "${line}${END_OF_RECORD}")
endmacro()

function(add_test)
  set(ARGUMENTS ${ARGC})
  record(test)
endfunction()

function(set_tests_properties)
  set(ARGUMENTS ${ARGC})
  record(properties)
endfunction()

function(set_directory_properties)
endfunction()

function(subdirs)
  set(parent "${FOLDER}")
  foreach(child IN LISTS ARGN)
    get_filename_component(FOLDER "${child}" ABSOLUTE BASE_DIR "${parent}")
    include("${FOLDER}/CTestTestfile.cmake" OPTIONAL)
  endforeach()
endfunction()

file(WRITE "${OUTPUT}" "")
subdirs(.)
