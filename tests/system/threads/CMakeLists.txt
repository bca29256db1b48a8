find_package(Threads REQUIRED)

# test_threads.py runs it from the build with ThreadSanitizer.
add_executable(eight_threads eight_threads.cpp)
target_link_libraries(eight_threads PRIVATE embercl Threads::Threads)
