embercl_test(compiler embercl_test_graph)

# A machine need not have a locale with decimal commas, so one is made.
execute_process(
  COMMAND localedef --force --quiet --no-archive -f ./comma.charmap -i ./comma.locale
          ${CMAKE_CURRENT_BINARY_DIR}/comma
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(compiler_test PRIVATE LOCALE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
