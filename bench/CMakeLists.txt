add_executable(odelock-bench workloads.c peak.c)
set_target_properties(odelock-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(odelock-bench PRIVATE odelock_static odelock_internals)

# It needs SUNDIALS, which only a build with the tests may ask for.
if(ODELOCK_BUILD_TESTS)
  add_subdirectory(work_precision)
endif()
