# libtessera, shared and static, from the objects of all layers; and the files by which other builds find it.
get_property(layers GLOBAL PROPERTY TESSERA_LAYERS)
list(TRANSFORM layers REPLACE ".+" "$<FILTER:$<TARGET_OBJECTS:\\0>,EXCLUDE,cmake_pch>" OUTPUT_VARIABLE objects)

add_library(tessera_shared SHARED ${objects})
set_target_properties(tessera_shared PROPERTIES EXPORT_NAME tessera VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_options(tessera_shared PRIVATE LINKER:--gc-sections,--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)

# As one object, it has each template once, and only the header's names can clash with a program's.
# To collect unused sections in this step would drop the unwind tables, which every error needs.
set(whole ${PROJECT_BINARY_DIR}/tessera.o)
find_program(gnu_ld NAMES ${CMAKE_LIBRARY_ARCHITECTURE}-ld.bfd ld.bfd REQUIRED) # with clang, CMAKE_LINKER may be lld
add_custom_command(
  OUTPUT ${whole}
  COMMAND ${gnu_ld} -r --force-group-allocation ${objects} -o ${whole} -T ${CMAKE_CURRENT_LIST_DIR}/one_object.ld
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=tessera_* --keep-global-symbol=__jit_debug_* ${whole}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_LIST_DIR}/resolve_calls.py ${whole}
  COMMAND ${CMAKE_OBJCOPY} ${whole}
  DEPENDS ${objects} ${layers} ${CMAKE_CURRENT_LIST_DIR}/resolve_calls.py ${CMAKE_CURRENT_LIST_DIR}/one_object.ld
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(tessera_static STATIC ${whole})
set_target_properties(tessera_static PROPERTIES EXPORT_NAME static)
target_link_libraries(tessera_static INTERFACE stdc++ m)

foreach(library tessera_shared tessera_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tessera LINKER_LANGUAGE CXX
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
add_library(Tessera::tessera ALIAS tessera_shared)
add_library(Tessera::static ALIAS tessera_static)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(TesseraConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
file(RELATIVE_PATH up /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
string(REGEX REPLACE "/$" "" up ${up})
configure_file(cmake/tessera.pc.in tessera.pc @ONLY)
install(TARGETS tessera_shared tessera_static EXPORT TesseraConfig INCLUDES DESTINATION include)
install(EXPORT TesseraConfig NAMESPACE Tessera:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/Tessera)
install(FILES ${PROJECT_BINARY_DIR}/TesseraConfigVersion.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/Tessera)
install(FILES ${PROJECT_BINARY_DIR}/tessera.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES include/tessera.h include/tessera_builder.h adapters/orc/tessera_orc.h DESTINATION include)
