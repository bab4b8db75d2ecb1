# Every file in a known place is a test: see docs/testing.md.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_compile_options(-O0) # optimising them takes far longer than running them

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.cpp)
# What the unit tests share.
file(GLOB unit_helpers CONFIGURE_DEPENDS unit/*.cpp)
list(FILTER unit_helpers EXCLUDE REGEX "_test\\.cpp$")
add_library(tessera_testing INTERFACE)
target_link_libraries(tessera_testing INTERFACE tessera_driver GTest::gtest_main rapidcheck)
if(unit_helpers)
  add_library(tessera_test_helpers STATIC ${unit_helpers})
  target_link_libraries(tessera_test_helpers PUBLIC tessera_driver GTest::gtest rapidcheck)
  target_link_libraries(tessera_testing INTERFACE tessera_test_helpers)
endif()
foreach(source IN LISTS unit_tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tessera_testing)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME unit/${name} COMMAND ${name})
  set_tests_properties(unit/${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 300)
endforeach()

set(environment TESSERA=$<TARGET_FILE:tessera> TESSERA_BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR})

# Adds a test for each file that matches, which Python runs with these arguments and then the file.
function(tessera_script_tests patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
  foreach(file IN LISTS files)
    add_test(NAME ${file} COMMAND Python3::Interpreter -B ${ARGN} ${file} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    # A file of which unittest skipped any part has not passed.
    set_tests_properties(${file} PROPERTIES TIMEOUT 300 SKIP_REGULAR_EXPRESSION "\nOK \\(skipped=[0-9]+\\)\n$"
                         ENVIRONMENT "${environment}")
  endforeach()
endfunction()

tessera_script_tests("run/*.c;run/*.cc;run/*.ll" -m harness.run)
tessera_script_tests("check/*.ll" -m harness.check)
tessera_script_tests("*_test.py" -m unittest)

foreach(source library/compile_for_jit.cpp oracle/encode_lines.cpp)
  cmake_path(GET source STEM tool)
  add_executable(${tool} ${source})
  target_link_libraries(${tool} PRIVATE tessera_driver)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

add_test(NAME proofs COMMAND ${PROJECT_BINARY_DIR}/bin/tessera-prove --changed --sample 60 --no-cache)
set_tests_properties(proofs PROPERTIES TIMEOUT 3000)
