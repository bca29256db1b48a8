embercl_test(runtime embercl_runtime embercl_test_graph)
target_sources(runtime_test PRIVATE scripted_compiler.cpp)

add_library(embercl_failing_platform MODULE failing_platform.cpp)
target_link_libraries(embercl_failing_platform PRIVATE thirdparty::opencl ${CMAKE_DL_LIBS})
