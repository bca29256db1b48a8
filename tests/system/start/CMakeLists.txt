add_library(embercl_test_host MODULE awkward_host.cpp)
target_link_libraries(embercl_test_host PRIVATE ${CMAKE_DL_LIBS})
