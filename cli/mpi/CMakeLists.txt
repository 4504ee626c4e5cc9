# MPI lives in a module that `odelock study` loads under mpirun. No other run pays for loading it,
# and the program works where it is not installed.

option(ODELOCK_MPI "Share studies out over MPI, if it is installed" ON)
target_link_libraries(odelock_cli PRIVATE ${CMAKE_DL_LIBS})
if(ODELOCK_MPI)
  pkg_check_modules(MPI IMPORTED_TARGET mpi-c)
endif()
if(NOT ODELOCK_MPI OR NOT MPI_FOUND)
  return()
endif()

add_library(odelock-mpi MODULE transport.c)
set_target_properties(odelock-mpi PROPERTIES PREFIX "")
target_link_libraries(odelock-mpi PRIVATE PkgConfig::MPI PkgConfig::CLI_DEPS)
add_dependencies(odelock_cli odelock-mpi)
install(TARGETS odelock-mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/odelock)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(odelock_cli PROPERTIES BUILD_RPATH ${CMAKE_CURRENT_BINARY_DIR}
                      INSTALL_RPATH $ORIGIN/${bin_to_lib}/odelock)
if(ODELOCK_SANITIZE)
  # The sanitizer calls dlopen() on the program's behalf, and only the older kind of path follows.
  target_link_options(odelock_cli PRIVATE LINKER:--disable-new-dtags)
endif()
