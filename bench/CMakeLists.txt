add_executable(odelock-bench workloads.c peak.c)
add_executable(odelock-scaling scaling.c)
foreach(program odelock-bench odelock-scaling)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${program} PRIVATE odelock_static odelock_internals)
endforeach()

foreach(isa ${instruction_sets})
  add_library(peak_loop_${isa} OBJECT peak_loop.c)
  target_include_directories(peak_loop_${isa} PRIVATE ../include ../src)
  target_compile_definitions(peak_loop_${isa} PRIVATE ODL_BITS=32 ODL_SUFFIX=${isa})
  target_compile_options(peak_loop_${isa} PRIVATE ${${isa}_flags})
  target_link_libraries(odelock-bench PRIVATE peak_loop_${isa})
endforeach()

# It needs SUNDIALS, which only a build with the tests may ask for.
if(ODELOCK_BUILD_TESTS)
  add_subdirectory(work_precision)
endif()
