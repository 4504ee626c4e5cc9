# Each tests/<layer>/test_<topic>.c is a cmocka program, named <layer>_<topic>.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC odelock_static odelock_internals PkgConfig::CMOCKA)

file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${test_sources})
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(solver_sundials PRIVATE sundials_peers)
target_link_libraries(data_frames PRIVATE ${matio_link})
target_include_directories(data_frames PRIVATE ${ODELOCK_matio_INCLUDE_DIRS})
target_link_options(base_memory PRIVATE LINKER:--wrap=calloc,--wrap=malloc,--wrap=free)
target_sources(base_memory PRIVATE ../src/base/arena.c)
target_compile_definitions(base_memory PRIVATE ODL_SEPARATE_BLOCKS)

if(ODELOCK_SANITIZE)
  # These would fit for many minutes, through code that other tests cover. The first counts its leaks.
  set_tests_properties(base_memory fit_defaults fit_resume audit_theory audit_architectures
                       PROPERTIES DISABLED ON)
endif()

# Each tests/<folder>/test_<topic>.py runs under pytest, and is named likewise. It finds the command
# in $ODELOCK and the build directory in $ODELOCK_BUILD.
if(ODELOCK_PYTHON)
  set(PYTEST ${ODELOCK_PYTHON} -m pytest)
else()
  find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
endif()
file(GLOB test_scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
if(ODELOCK_SANITIZE)
  # A sanitized library does not link into the ordinary programs that this test builds.
  list(REMOVE_ITEM test_scripts project/test_install.py)
  # Its time goes to a compiler, which no sanitizer watches.
  list(REMOVE_ITEM test_scripts cli/test_export_cuda.py)
  # These would train for many minutes, through code that other tests cover.
  list(REMOVE_ITEM test_scripts cli/test_study_paper.py cli/test_methods.py project/test_manual.py)
  # Likewise, but for one fit by each way through the search.
  set(cli_ladder_selection -k "dead_time or polynomial_law or outliers or long_data or store or repeated or stood_for")
  set(cli_coarse_rows_selection -k "driven")
  set(cli_discover_selection -k "clean_data or in_equations or outliers or late or cannot_tell or request or refusals")
  set(cli_bands_selection -k "not large_network and not drift")
  set(cli_report_selection -k "not million and not demo")
  set(cli_idle_inputs_selection -k "no_gain")
  set(cli_logger_faults_selection -k "cut_at or stuck or slower or (code_in and spikes)")
  set(cli_step_tests_selection -k "warm_up or 42")
  set(cli_copies_selection -k "21 or sine")
endif()
if(ODELOCK_SANITIZE OR NOT ODELOCK_PYTHON)
  # Nor does an ordinary Python load it.
  list(FILTER test_scripts EXCLUDE REGEX "^python/")
else()
  add_test(NAME python_install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR}
                                       --component python --prefix ${PROJECT_BINARY_DIR}/site)
  set_tests_properties(python_install PROPERTIES FIXTURES_SETUP python_package)
endif()
foreach(script ${test_scripts})
  string(REGEX REPLACE "(.*)/test_(.*)\\.py" "\\1_\\2" name ${script})
  add_test(NAME ${name} COMMAND ${PYTEST} -q -p no:cacheprovider ${script} ${${name}_selection}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
                       "ODELOCK=${PROJECT_BINARY_DIR}/odelock;ODELOCK_BUILD=${PROJECT_BINARY_DIR}")
  if(script MATCHES "^python/")
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/site)
    # pytest's status when it skips a whole file, as it does without PyTorch.
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED python_package SKIP_RETURN_CODE 5)
  endif()
endforeach()

# Each examples/<name>.c is built against the shared library, as a user would, and run.
file(GLOB example_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c)
foreach(source ${example_sources})
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE odelock m)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()
# From SciPy's DOP853 at rtol 1e-12.
set_tests_properties(example_solve_callback PROPERTIES
                     PASS_REGULAR_EXPRESSION "t = 10  angle = -0.275374  rate =  0.322809")
