if(TARGET embercl)
  add_subdirectory(command)
endif()
