add_executable(tessera tessera.cpp)
target_link_libraries(tessera PRIVATE tessera_driver)
# Loading the C++ library, or relocating the targets' tables, would take longer than compiling a small module does.
target_link_options(tessera PRIVATE -no-pie -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)
target_link_options(tessera PRIVATE LINKER:--export-dynamic-symbol=__jit_debug_*) # for gdb, even when stripped
install(TARGETS tessera)

configure_file(tessera-prove.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tessera-prove @ONLY)
configure_file(tessera-show.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tessera-show @ONLY)

file(RELATIVE_PATH validator_root ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${PROJECT_SOURCE_DIR})
configure_file(tessera-validate.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tessera-validate @ONLY)
# Once installed, it has a copy of what it reads.
set(validator_data ${CMAKE_INSTALL_DATADIR}/tessera)
cmake_path(RELATIVE_PATH validator_data BASE_DIRECTORY ${CMAKE_INSTALL_BINDIR} OUTPUT_VARIABLE validator_root)
configure_file(tessera-validate.in tessera-validate @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/tessera-validate TYPE BIN)
install(DIRECTORY ../gen DESTINATION ${validator_data} FILES_MATCHING PATTERN *.py PATTERN cpp EXCLUDE
        PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ../src/targets DESTINATION ${validator_data}/src FILES_MATCHING PATTERN *.tess)
install(FILES ../src/ir/ops.def DESTINATION ${validator_data}/src/ir)
install(FILES ../src/machine/services.def DESTINATION ${validator_data}/src/machine)
install(DIRECTORY ../rules DESTINATION ${validator_data} FILES_MATCHING PATTERN *.tess)
