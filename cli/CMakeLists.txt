# The odelock program. It sees the library's public headers alone.

pkg_check_modules(CLI_DEPS REQUIRED IMPORTED_TARGET glib-2.0 jansson)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c commands/*.c)
add_executable(odelock_cli ${cli_sources})
set_target_properties(odelock_cli PROPERTIES OUTPUT_NAME odelock
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(odelock_cli PRIVATE .)
target_link_libraries(odelock_cli PRIVATE odelock_static PkgConfig::CLI_DEPS m)
install(TARGETS odelock_cli)
add_subdirectory(mpi)
