# The package's keywords, written out from the library's table of options for editors and mypy.

if(NOT TARGET python_package)
  return()
endif()

add_executable(write_keywords write_keywords.c)
target_link_libraries(write_keywords PRIVATE odelock_static PkgConfig::ODELOCK_DEPS)
set(keywords ${CMAKE_CURRENT_BINARY_DIR}/odelock/_keywords.py)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/odelock)
add_custom_command(OUTPUT ${keywords} DEPENDS write_keywords COMMAND write_keywords > ${keywords})
add_custom_target(python_keywords DEPENDS ${keywords})
add_dependencies(python_package python_keywords)
install(FILES ${keywords} DESTINATION odelock COMPONENT python EXCLUDE_FROM_ALL)
