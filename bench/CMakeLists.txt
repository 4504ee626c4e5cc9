add_executable(odelock-bench workloads.c peak.c)
add_executable(odelock-scaling scaling.c)
foreach(program odelock-bench odelock-scaling)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${program} PRIVATE odelock_static odelock_internals)
endforeach()

# It needs SUNDIALS, which only a build with the tests may ask for.
if(ODELOCK_BUILD_TESTS)
  add_subdirectory(work_precision)
endif()
