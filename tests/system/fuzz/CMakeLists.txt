# libFuzzer targets. `make fuzz` builds and runs them.
option(EMBERCL_BUILD_FUZZERS "Build the libFuzzer targets (needs Clang)" OFF)
if(NOT EMBERCL_BUILD_FUZZERS)
  return()
endif()
if(NOT CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  message(FATAL_ERROR "The fuzzers need Clang, and -fsanitize=fuzzer-no-link in CMAKE_CXX_FLAGS.")
endif()

# Makes the program <name>_fuzzer of <name>_fuzzer.cpp. The remaining arguments are what it tests.
function(embercl_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endfunction()

embercl_fuzzer(onnx embercl_readers)
embercl_fuzzer(ir embercl_readers)
embercl_fuzzer(plan embercl_readers embercl_compiler)
embercl_fuzzer(npy embercl_base)
target_sources(npy_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tools/command/npy.cpp)
target_include_directories(npy_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/plugin/hosts/include)
embercl_fuzzer(cache_entry embercl_runtime)
embercl_fuzzer(tuning embercl_runtime)
