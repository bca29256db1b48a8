# test_assembly.py runs it.
add_executable(nvidia_kernels nvidia_kernels.cpp
               ${PROJECT_SOURCE_DIR}/plugin/runtime/drivers/nvidia/ptx.cpp)
target_link_libraries(nvidia_kernels PRIVATE embercl_test_graph thirdparty::json)
