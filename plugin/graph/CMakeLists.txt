embercl_layer(graph embercl_base)
