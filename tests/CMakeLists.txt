find_package(GTest REQUIRED)

# Makes the GoogleTest program <name>_test of the *_test.cpp files in the calling folder.
# The remaining arguments are the libraries under test.
function(embercl_test name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
