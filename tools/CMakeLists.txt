add_executable(tessera tessera.cpp c_driver.cpp)
target_link_libraries(tessera PRIVATE tessera_driver)
# Loading the C++ library would take longer than compiling a small module does.
target_link_options(tessera PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)
install(TARGETS tessera)

# One program under three names, so that ccache notices when the code generator changes.
foreach(name tessera-cc tessera-c++)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK tessera ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} SYMBOLIC)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} TYPE BIN)
endforeach()

configure_file(tessera-prove.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tessera-prove @ONLY)
