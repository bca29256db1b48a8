embercl_layer(cache embercl_base)
