# A project of its own, which builds against an installed EmberCL:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
cmake_minimum_required(VERSION 3.22)
project(embercl_examples LANGUAGES C CXX)

find_package(embercl 0.1 REQUIRED)

add_executable(run_once run_once.c)
target_link_libraries(run_once PRIVATE embercl::embercl)

add_executable(overlap overlap.cpp)
target_compile_features(overlap PRIVATE cxx_std_17)
target_link_libraries(overlap PRIVATE embercl::embercl)
