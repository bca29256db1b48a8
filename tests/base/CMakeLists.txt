embercl_test(base embercl_base)
