embercl_test(runtime embercl_runtime)
target_sources(runtime_test PRIVATE scripted_compiler.cpp)
