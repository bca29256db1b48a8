embercl_layer(compiler embercl_ops)
