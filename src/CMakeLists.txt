# One library for each folder, which may use only the libraries that it names.
function(tessera_layer folder)
  string(REPLACE "/" "_" name ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_library(tessera_${name} STATIC ${sources})
    target_include_directories(tessera_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(tessera_${name} PUBLIC ${ARGN})
  else()
    add_library(tessera_${name} INTERFACE)
    target_link_libraries(tessera_${name} INTERFACE ${ARGN})
  endif()
endfunction()

# Adds to a layer the C++ that gen/ makes of the shared rules, or of one target's description.
function(tessera_generate folder target)
  string(REPLACE "/" "_" name ${folder})
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  list(TRANSFORM ARGN PREPEND ${out}/ OUTPUT_VARIABLE generated)
  if(target)
    file(GLOB inputs CONFIGURE_DEPENDS ${folder}/*.tess ../rules/operations.tess ../rules/families/*.tess ../gen/*.py)
  else()
    file(GLOB inputs CONFIGURE_DEPENDS ../rules/*.tess ../gen/*.py)
  endif()
  add_custom_command(
    OUTPUT ${out}/generated.stamp
    BYPRODUCTS ${generated}
    COMMAND Python3::Interpreter -B -m gen ${out} --target=${target}
    COMMAND ${CMAKE_COMMAND} -E touch ${out}/generated.stamp
    DEPENDS ${inputs} ir/ops.def
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMENT "Compiling the rules for ${folder}"
    VERBATIM)
  add_custom_target(tessera_${name}_rules DEPENDS ${out}/generated.stamp)
  target_sources(tessera_${name} PRIVATE ${generated})
  add_dependencies(tessera_${name} tessera_${name}_rules)
endfunction()

tessera_layer(support fmt::fmt tsl::robin_map)
tessera_layer(object tessera_support)
tessera_layer(ir tessera_support)
tessera_layer(read tessera_ir)
tessera_layer(analysis tessera_ir)
tessera_layer(machine tessera_ir)
tessera_layer(lower tessera_analysis tessera_machine)
tessera_layer(select tessera_lower)
tessera_layer(regalloc tessera_machine)
tessera_layer(debug tessera_analysis tessera_machine tessera_object)
tessera_layer(finish tessera_debug)
tessera_layer(driver tessera_read tessera_regalloc)
tessera_generate(lower "" graph_rules.cpp)

# A folder in targets/ is a target. x86 is first, since a module with no triple is compiled for the first.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/targets targets/*)
list(PREPEND folders x86)
list(REMOVE_DUPLICATES folders)
if(TESSERA_TARGETS)
  set(folders ${TESSERA_TARGETS})
endif()
foreach(target IN LISTS folders)
  tessera_layer(targets/${target} tessera_select tessera_finish)
  tessera_generate(targets/${target} ${target} description.h tables.cpp encodings.cpp graph_rules.cpp select0.cpp
                   select1.cpp select2.cpp select3.cpp)
  target_link_libraries(tessera_driver PUBLIC tessera_targets_${target})
  string(APPEND includes "#include \"targets/${target}/target.h\"\n")
  string(APPEND entries "${target}::entries, ")
endforeach()
file(CONFIGURE OUTPUT driver/built_targets.h CONTENT [[
#pragma once
@includes@
namespace tessera {
inline constexpr std::span<const TargetEntry> (*kBuiltTargets[])() = {@entries@};
}
]] @ONLY)
