# Found as libcuda.so.1, and as OpenCL, by the one program that is linked to it.
add_library(mock_nvidia SHARED mock_nvidia.cpp)
target_include_directories(mock_nvidia PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mock_nvidia PUBLIC thirdparty::opencl)
set_target_properties(mock_nvidia PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The code under test is compiled again, with ThreadSanitizer.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp ${PROJECT_SOURCE_DIR}/cache/*.cpp
     ${PROJECT_SOURCE_DIR}/plugin/runtime/programs/*.cpp
     ${PROJECT_SOURCE_DIR}/plugin/runtime/device/*.cpp)
file(GLOB_RECURSE drivers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/plugin/runtime/drivers/*.cpp)
set(forwarders ${PROJECT_SOURCE_DIR}/plugin/runtime/device/opencl.cpp)
set_source_files_properties(${forwarders} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_executable(programs_test ${sources} ${drivers})
set_target_properties(programs_test PROPERTIES UNITY_BUILD ON)
target_link_libraries(programs_test PRIVATE mock_nvidia embercl_base GTest::gtest_main)
target_compile_options(programs_test PRIVATE -O0)
# So that the mock is found ahead of a real driver on LD_LIBRARY_PATH.
target_link_options(programs_test PRIVATE LINKER:--disable-new-dtags)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_compile_options(programs_test PRIVATE -fsanitize=thread -g1)
  target_link_options(programs_test PRIVATE -fsanitize=thread)
endif()

# Older ThreadSanitizers do not start under the wide address randomization of newer kernels.
execute_process(COMMAND setarch -R true RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
if(NOT refused)
  set(launcher setarch -R)
endif()
add_test(NAME programs COMMAND ${launcher} $<TARGET_FILE:programs_test>)
