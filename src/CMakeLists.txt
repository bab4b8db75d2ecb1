# One library for each folder, which may use only the libraries that it names.
function(tessera_layer folder)
  string(REPLACE "/" "_" name ${folder})
  set(patterns ${folder} ${folder}/*)
  if(own_folders)
    set(patterns ${own_folders})
  endif()
  list(TRANSFORM patterns APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(tessera_${name} STATIC ${sources})
  target_include_directories(tessera_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(tessera_${name} PUBLIC ${ARGN})
  # The files of a folder are compiled as one, which halves the time. So their private names must differ too.
  set_target_properties(tessera_${name} PROPERTIES UNITY_BUILD ${TESSERA_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH parent)
    cmake_path(GET parent FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  # Reading headers takes as long as compiling does. A few layers read them once, for themselves and those that follow.
  if(DEFINED precompiled_by_${name})
    target_precompile_headers(tessera_${name} PRIVATE ${precompiled_by_${name}})
    set(precompiler tessera_${name} PARENT_SCOPE)
  else()
    target_precompile_headers(tessera_${name} REUSE_FROM ${precompiler})
  endif()
  set_property(GLOBAL APPEND PROPERTY TESSERA_LAYERS tessera_${name})
endfunction()

# Adds to a layer the C++ that gen/ makes of the shared rules, or of one target's description.
function(tessera_generate folder target)
  string(REPLACE "/" "_" name ${folder})
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  list(TRANSFORM ARGN PREPEND ${out}/ OUTPUT_VARIABLE generated)
  if(target)
    list(TRANSFORM own_folders APPEND /*.tess OUTPUT_VARIABLE patterns)
    file(GLOB inputs CONFIGURE_DEPENDS ${patterns} ../rules/operations.tess ../rules/families/*.tess ../gen/*.py
         ../gen/*/*.py ../rules/ledger.txt)
  else()
    file(GLOB inputs CONFIGURE_DEPENDS ../rules/*.tess ../gen/*.py ../gen/*/*.py)
    set(stage --stage=${folder})
  endif()
  list(FILTER inputs EXCLUDE REGEX /gen/validate/)
  add_custom_command(
    OUTPUT ${out}/generated.stamp
    BYPRODUCTS ${generated}
    COMMAND Python3::Interpreter -B -m gen ${out} --target=${target} ${stage}
    COMMAND ${CMAKE_COMMAND} -E touch ${out}/generated.stamp
    DEPENDS ${inputs} ir/ops.def machine/services.def
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMENT "Compiling the rules for ${folder}"
    VERBATIM)
  add_custom_target(tessera_${name}_rules DEPENDS ${out}/generated.stamp)
  add_dependencies(tessera_generated tessera_${name}_rules)
  target_sources(tessera_${name} PRIVATE ${generated})
  add_dependencies(tessera_${name} tessera_${name}_rules)
endfunction()

# GCC takes the files of a unit for headers, where private types are a fault, and it inlines less in a large unit.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage;--param=inline-unit-growth=100>")
add_custom_target(tessera_generated)  # for tools that need the generated headers, and no build

set(precompiled_by_support <algorithm> <array> <charconv> <deque> <functional> <memory> <optional> <span> <stdexcept>
    <string> <vector> <fmt/core.h> <tsl/robin_map.h> support/arena.h support/error.h)
set(precompiled_by_ir ${precompiled_by_support} ir/graph.h ir/module.h)
set(precompiled_by_machine ${precompiled_by_ir} machine/target.h)

tessera_layer(support tsl::robin_map)
target_include_directories(tessera_support SYSTEM PUBLIC ${FMT_HEADERS})
tessera_layer(object tessera_support)
tessera_layer(jit tessera_support)
tessera_layer(ir tessera_support)
tessera_layer(read tessera_ir)
tessera_layer(analysis tessera_ir)
tessera_layer(machine tessera_ir)
tessera_layer(optimise tessera_analysis tessera_machine)
tessera_layer(lower tessera_analysis tessera_machine)
tessera_layer(setup tessera_lower)
tessera_layer(place tessera_analysis tessera_machine)
tessera_layer(select tessera_lower tessera_place)
tessera_layer(families tessera_select)
tessera_layer(check tessera_lower)
tessera_layer(regalloc tessera_machine)
tessera_layer(debug tessera_analysis tessera_machine tessera_object)
tessera_layer(finish tessera_debug)
tessera_layer(explain tessera_finish)
tessera_layer(driver tessera_read tessera_optimise tessera_setup tessera_select tessera_check tessera_regalloc tessera_explain tessera_jit)
target_include_directories(tessera_driver PUBLIC ../include)
set_source_files_properties(driver/command_line.cpp PROPERTIES COMPILE_DEFINITIONS TESSERA_VERSION="${PROJECT_VERSION}")
tessera_generate(optimise "" graph_rules.cpp)
tessera_generate(lower "" graph_rules.cpp)

# A folder in targets/ is a target. x86 is first, since a module with no triple is compiled for the first.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/targets targets/*)
list(PREPEND folders x86)
list(REMOVE_DUPLICATES folders)
if(TESSERA_TARGETS)
  set(folders ${TESSERA_TARGETS})
endif()
function(tessera_target target)
  set(own_folders ${ARGN})  # which the next two read
  tessera_layer(targets/${target} tessera_setup tessera_families tessera_select tessera_finish)
  tessera_generate(targets/${target} ${target} description.h tables.cpp encodings.cpp graph_rules.cpp select.cpp
                   matchers.cpp rule_texts.cpp)
  # Inlining an encoder into each of its callers would gain nothing. Clang allows a precompiled header one level.
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/targets/${target}/encodings.cpp
                              PROPERTIES COMPILE_OPTIONS $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-O2>)
  target_link_libraries(tessera_driver PUBLIC tessera_targets_${target})
  set(declarations "${declarations}namespace ${target} { std::span<const TargetEntry> entries(); }\n" PARENT_SCOPE)
  set(entries "${entries}${target}::entries, " PARENT_SCOPE)
endfunction()

# If it has folders in it, each is a mode: a target that is built from both, in the namespace TESSERA_MODE.
foreach(folder IN LISTS folders)
  file(GLOB modes CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/targets/${folder} targets/${folder}/*/mode.h)
  if(NOT modes)
    tessera_target(${folder} targets/${folder})
  endif()
  list(TRANSFORM modes REPLACE /mode.h "")
  list(SORT modes ORDER DESCENDING)
  foreach(mode IN LISTS modes)
    string(REGEX REPLACE "^${folder}.*" ${folder} target ${mode})
    tessera_target(${target} targets/${folder} targets/${folder}/${mode})
    target_compile_definitions(tessera_targets_${target} PRIVATE TESSERA_MODE=${target})
    target_include_directories(tessera_targets_${target} PRIVATE targets/${folder}/${mode})
  endforeach()
endforeach()
file(CONFIGURE OUTPUT driver/built_targets.h CONTENT [[
#pragma once
#include "machine/target_entry.h"
namespace tessera {
@declarations@
inline constexpr std::span<const TargetEntry> (*kBuiltTargets[])() = {@entries@};
}
]] @ONLY)
