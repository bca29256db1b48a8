add_library(embercl_test_layer MODULE layer.cpp)
target_link_libraries(embercl_test_layer PRIVATE thirdparty::opencl ${CMAKE_DL_LIBS})
