embercl_test(cache embercl_cache)
