embercl_test(cache embercl_cache)
add_subdirectory(programs)
