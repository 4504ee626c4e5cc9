# The Python package: its sources, the shared library, and cffi's reading of the public headers.
# It is installed only as the component "python", which is what a wheel holds.

if(SKBUILD)
  set(ODELOCK_PYTHON ${Python_EXECUTABLE})
  install(FILES odelock_command/__init__.py DESTINATION odelock_command COMPONENT python)
  install(TARGETS odelock_cli DESTINATION odelock_command COMPONENT python)
elseif(NOT ODELOCK_PYTHON)
  return()
endif()

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/odelock/*.h)
set(declarations ${CMAKE_CURRENT_BINARY_DIR}/_ffi.py)
add_custom_command(OUTPUT ${declarations} DEPENDS declare.py ${headers}
                   COMMAND ${ODELOCK_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/declare.py
                           ${CMAKE_C_COMPILER} ${PROJECT_SOURCE_DIR}/include ${declarations}
                   COMMAND ${CMAKE_COMMAND} -E touch ${declarations})
add_custom_target(python_package ALL DEPENDS ${declarations})
add_dependencies(python_package odelock odelock_cli)

set(in_package DESTINATION odelock COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY odelock/ ${in_package} PATTERN __pycache__ EXCLUDE)
install(FILES ${declarations} ${in_package})
install(PROGRAMS $<TARGET_FILE:odelock> RENAME libodelock.so ${in_package})
