embercl_layer(runtime embercl_graph $<TARGET_NAME_IF_EXISTS:embercl_compiler>
              embercl_cache thirdparty::json thirdparty::opencl
              ${CMAKE_DL_LIBS})
