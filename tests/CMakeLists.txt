find_package(GTest REQUIRED)

# More would take longer to compile than it saves in running.
add_compile_options($<$<CONFIG:Release>:-O1>)

# Makes the GoogleTest program <name>_test of the *_test.cpp files in the calling folder.
# The remaining arguments are the libraries under test.
function(embercl_test name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

file(GLOB_RECURSE folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(REMOVE_ITEM folders ${CMAKE_CURRENT_LIST_FILE})
foreach(folder ${folders})
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# Never built. It gives clang-tidy the commands for the sources that other builds compile.
file(GLOB built_elsewhere CONFIGURE_DEPENDS system/fuzz/*.cpp ../examples/*.c ../examples/*.cpp)
add_library(only_linted OBJECT EXCLUDE_FROM_ALL ${built_elsewhere})
set_target_properties(only_linted PROPERTIES UNITY_BUILD OFF)
target_link_libraries(only_linted PRIVATE embercl_runtime embercl_readers embercl)
