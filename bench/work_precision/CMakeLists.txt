# The comparisons with SUNDIALS. The test solver_sundials shares their problems.
add_library(sundials_peers STATIC peers.c problems.c)
target_include_directories(sundials_peers PUBLIC .)
target_link_libraries(sundials_peers PUBLIC odelock_static odelock_internals)
foreach(part arkode cvode nvecserial)
  find_library(SUNDIALS_${part} sundials_${part} REQUIRED)
  target_link_libraries(sundials_peers PRIVATE ${SUNDIALS_${part}})
endforeach()

add_executable(odelock-work-precision main.c)
set_target_properties(odelock-work-precision PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(odelock-work-precision PRIVATE sundials_peers)
