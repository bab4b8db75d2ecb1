add_executable(tessera tessera.cpp)
target_link_libraries(tessera PRIVATE tessera_driver)
# Loading the C++ library, or relocating the targets' tables, would take longer than compiling a small module does.
target_link_options(tessera PRIVATE -no-pie -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)
target_link_options(tessera PRIVATE LINKER:--export-dynamic-symbol=__jit_debug_*) # for gdb, even when stripped
install(TARGETS tessera)

configure_file(tessera-prove.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tessera-prove @ONLY)
configure_file(tessera-show.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tessera-show @ONLY)
