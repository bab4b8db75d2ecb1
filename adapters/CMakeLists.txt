# The ways into clang, flang, linkers, rustc and PostgreSQL. They use LLVM's headers, and their host's copy of LLVM.
find_program(TESSERA_LLVM_CONFIG llvm-config-22 DOC "llvm-config of LLVM 22, whose headers the adapters need")
if(TESSERA_LLVM_CONFIG)
  execute_process(COMMAND ${TESSERA_LLVM_CONFIG} --prefix OUTPUT_VARIABLE llvm OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(NOT EXISTS "${llvm}/include/llvm/Plugins/PassPlugin.h")
  message(STATUS "LLVM 22's headers are missing: tessera-cc, its relatives and cargo-tessera are left out")
  return()
endif()

# The programs find this folder from their own, in the build tree and once installed.
set(private ${PROJECT_BINARY_DIR}/lib/tessera)
cmake_path(SET installed_private NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib/tessera)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${private})
file(MAKE_DIRECTORY ${private} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

include_directories(.)
add_compile_definitions(TESSERA_VERSION="${PROJECT_VERSION}" TESSERA_LLVM_VERSION="22.1"
                        TESSERA_PLUGIN="libtessera-plugin.so" TESSERA_GENERATOR="libtessera-generator.so")
add_compile_options($<$<CONFIG:Release>:-O1>) # no time is spent here, and LLVM's headers are large
# rustc has no shared C++ library, and loading one would take longer than all else that a driver does.
add_link_options(-static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)

add_subdirectory(postgres)

add_library(tessera-generator MODULE llvm/flags.cpp llvm/generate.cpp llvm/intercept.cpp llvm/level_one.cpp
                                     llvm/object_sizes.cpp llvm/options.cpp llvm/prepare.cpp)
target_link_libraries(tessera-generator PRIVATE tessera_driver)
target_link_options(tessera-generator PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/llvm/exports.map)
target_compile_options(tessera-generator PRIVATE -fno-rtti) # rustc's LLVM has none

add_library(tessera-plugin MODULE llvm/loader.cpp)
target_compile_definitions(tessera-plugin PRIVATE LLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING)
target_compile_options(tessera-plugin PRIVATE -fno-exceptions)
target_link_options(tessera-plugin PRIVATE LINKER:--no-undefined,--exclude-libs=ALL)
foreach(library tessera-generator tessera-plugin)
  target_include_directories(${library} SYSTEM PRIVATE ${llvm}/include)
endforeach()

add_custom_command(
  OUTPUT digest.cpp
  COMMAND ${CMAKE_COMMAND} -DLOADER=$<TARGET_FILE:tessera-plugin> -DGENERATOR=$<TARGET_FILE:tessera-generator>
          -DOUTPUT=digest.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/digest.cmake
  DEPENDS tessera-plugin tessera-generator digest.cmake
  VERBATIM)
add_library(tessera_launch OBJECT launch.cpp digest.cpp)
target_link_libraries(tessera_launch PUBLIC tessera_support)
target_link_options(tessera_launch INTERFACE LINKER:--undefined=tessera_plugin_digest)

add_executable(tessera-cc clang/driver.cpp)
add_executable(cargo-tessera cargo/cargo_tessera.cpp)
foreach(program tessera-cc cargo-tessera)
  target_link_libraries(${program} PRIVATE tessera_launch)
endforeach()
install(TARGETS tessera-cc cargo-tessera)
install(TARGETS tessera-plugin tessera-generator DESTINATION ${installed_private})

foreach(name tessera-c++ tessera-flang)
  file(CREATE_LINK tessera-cc ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} SYMBOLIC)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} TYPE BIN)
endforeach()
# CMake takes "tessera-" for a toolchain's prefix, and needs these under it to archive bitcode.
foreach(name llvm-ar llvm-ranlib)
  file(CREATE_LINK ${llvm}/bin/${name} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tessera-${name} SYMBOLIC)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tessera-${name} TYPE BIN)
endforeach()
foreach(name rustc rustdoc)
  file(CREATE_LINK ../../bin/cargo-tessera ${private}/${name} SYMBOLIC)
  install(FILES ${private}/${name} DESTINATION ${installed_private})
endforeach()
