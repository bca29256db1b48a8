include(GNUInstallDirs)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(embercl_command ${sources})
# Of the plugin, it sees only the shared library and its public headers.
target_link_libraries(embercl_command PRIVATE embercl embercl_base thirdparty::cli11 thirdparty::json)
# None of its own code is timed, and CLI11 and nlohmann/json are slow to optimize.
target_compile_options(embercl_command PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)

file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(embercl_command PROPERTIES
                      OUTPUT_NAME embercl
                      BUILD_RPATH_USE_ORIGIN ON
                      INSTALL_RPATH "$ORIGIN/${library_folder}")
install(TARGETS embercl_command)
