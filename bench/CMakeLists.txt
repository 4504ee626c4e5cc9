add_executable(odelock-bench workloads.c)
set_target_properties(odelock-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(odelock-bench PRIVATE odelock_static odelock_internals)
