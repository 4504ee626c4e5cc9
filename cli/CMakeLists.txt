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

# The program writes its own man page and completions, so it has to run here.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()
function(install_printed file destination)
  add_custom_command(TARGET odelock_cli POST_BUILD COMMAND odelock_cli ${ARGN} > ${file}
                     BYPRODUCTS ${file})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${destination})
endfunction()
install_printed(odelock.1 ${CMAKE_INSTALL_MANDIR}/man1 manpage)
install_printed(odelock.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
install_printed(_odelock ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
install_printed(odelock.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
