file(GLOB kernels CONFIGURE_DEPENDS *.cl)
set(table ${CMAKE_CURRENT_BINARY_DIR}/cl_files.inc)
add_custom_command(
  OUTPUT ${table}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DTABLE=${table}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${kernels} embed.cmake
  COMMENT "Embedding OpenCL sources")

embercl_layer(cl_kernels embercl_base)
target_sources(embercl_cl_kernels PRIVATE ${table})
target_include_directories(embercl_cl_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
