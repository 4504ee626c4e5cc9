add_executable(odelock-bench workloads.c peak.c)
set_target_properties(odelock-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(odelock-bench PRIVATE odelock_static odelock_internals)

add_executable(odelock-calls calls.c)
set_target_properties(odelock-calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(odelock-calls PRIVATE odelock_static)

foreach(isa ${instruction_sets})
  add_library(peak_loop_${isa} OBJECT peak_loop.c)
  target_include_directories(peak_loop_${isa} PRIVATE ../include ../src)
  target_compile_definitions(peak_loop_${isa} PRIVATE ODL_BITS=32 ODL_SUFFIX=${isa})
  target_compile_options(peak_loop_${isa} PRIVATE ${${isa}_flags})
  target_link_libraries(odelock-bench PRIVATE peak_loop_${isa})
endforeach()

# These need OpenBLAS and SUNDIALS, which only a build with the tests may ask for.
if(ODELOCK_BUILD_TESTS)
  pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
  add_executable(odelock-scaling scaling.c)
  set_target_properties(odelock-scaling PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  # OpenBLAS comes first, so that it and not the library's own LAPACK gives what is timed.
  target_link_libraries(odelock-scaling PRIVATE PkgConfig::OPENBLAS odelock_static
                                                odelock_internals)
  add_subdirectory(work_precision)
endif()
