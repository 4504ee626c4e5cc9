# Headers, both libraries, the CMake package, the pkg-config file and the manual.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/odelock)

install(DIRECTORY include/odelock TYPE INCLUDE)

# One export for each library, since only the static one needs its dependencies to be found.
foreach(library odelock odelock_static)
  install(TARGETS ${library} EXPORT ${library}-targets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${library}-targets NAMESPACE odelock:: DESTINATION ${package_dir})
endforeach()

list(JOIN odelock_pkg_modules " " pkg_modules)
configure_package_config_file(cmake/odelock-config.cmake.in odelock-config.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(odelock-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/odelock-config.cmake
              ${PROJECT_BINARY_DIR}/odelock-config-version.cmake DESTINATION ${package_dir})

# Paths start from the file's own place, so the prefix can be chosen when installing.
file(RELATIVE_PATH pc_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN odelock_libraries " " private_libraries)
configure_file(cmake/odelock.pc.in odelock.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/odelock.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)
