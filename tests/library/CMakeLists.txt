# A project that takes Tessera from a git URL.
cmake_minimum_required(VERSION 3.25)
project(Host C)

include(FetchContent)
FetchContent_Declare(Tessera GIT_REPOSITORY ${URL} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(Tessera)

add_executable(host ../../examples/jit.c)
target_link_libraries(host Tessera::tessera)
