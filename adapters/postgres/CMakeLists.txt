# The JIT provider. It calls only LLVM's C interface, so the headers need not be those of the server's LLVM.
find_path(TESSERA_POSTGRES_HEADERS jit/llvmjit.h PATHS /usr/include/postgresql/15/server
          DOC "The folder of PostgreSQL 15's server headers")
if(NOT TESSERA_POSTGRES_HEADERS)
  message(STATUS "PostgreSQL 15's server headers are missing: its JIT provider is left out")
  return()
endif()

add_library(tessera-postgres MODULE provider.cpp)
set_target_properties(tessera-postgres PROPERTIES PREFIX "" OUTPUT_NAME tessera
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/postgresql/15/lib)
target_include_directories(tessera-postgres SYSTEM PRIVATE ${TESSERA_POSTGRES_HEADERS} ${llvm}/include)
target_link_libraries(tessera-postgres PRIVATE tessera_driver)
target_link_options(tessera-postgres PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS tessera-postgres DESTINATION lib/postgresql/15/lib) # under /usr, where Debian's server looks
