file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kernels_test ${sources})
target_link_libraries(kernels_test PRIVATE embercl_runtime embercl_test_graph GTest::gtest_main)
