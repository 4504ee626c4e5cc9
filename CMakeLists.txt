cmake_minimum_required(VERSION 3.20)
project(odelock VERSION 0.1.0 LANGUAGES NONE
        DESCRIPTION "Fit Neural ODEs to time series, and make sure that the result is a real ODE")

option(ODELOCK_BUILD_TESTS "Build the tests" OFF)
option(ODELOCK_WERROR "Treat warnings as errors" OFF)
option(ODELOCK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(ODELOCK_PYTHON "" CACHE FILEPATH "A Python with tests/requirements.txt, for the package and tests")

include(cmake/packages.cmake)
include(cmake/compiler.cmake)
include(cmake/library.cmake)
include(cmake/install.cmake)
add_subdirectory(cli)
add_subdirectory(bench)
add_subdirectory(python)
add_subdirectory(python/keywords)

if(ODELOCK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
