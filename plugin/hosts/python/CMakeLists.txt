# The wheel holds the plugin and the command inside the Python package, in lib/ and bin/.
if(SKBUILD)
  install(TARGETS embercl embercl-ptx DESTINATION onnxruntime_ep_embercl/lib
          COMPONENT python EXCLUDE_FROM_ALL)
  # The command's target is made later.
  cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL
                 install TARGETS embercl_command DESTINATION onnxruntime_ep_embercl/bin
                 COMPONENT python EXCLUDE_FROM_ALL)
endif()
