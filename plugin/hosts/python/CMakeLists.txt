# The wheel holds the plugin and the command inside the Python package, in lib/ and bin/. The
# command finds the plugin there as it does in the build tree, by a path relative to its own.
if(SKBUILD)
  set(package onnxruntime_ep_embercl)
  install(PROGRAMS $<TARGET_FILE:embercl> DESTINATION ${package}/lib COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:embercl_command> DESTINATION ${package}/bin COMPONENT python)
endif()
