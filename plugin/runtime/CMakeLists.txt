embercl_layer(runtime embercl_compiler embercl_cache thirdparty::json thirdparty::opencl)
