cmake_minimum_required(VERSION 3.20)
project(odelock VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Fit Neural ODEs to time series, and make sure that the result is a real ODE")

option(ODELOCK_BUILD_TESTS "Build the tests" OFF)
option(ODELOCK_WERROR "Treat warnings as errors" OFF)
option(ODELOCK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(ODELOCK_PYTHON "" CACHE FILEPATH "A Python with tests/requirements.txt, for the package and tests")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_XOPEN_SOURCE=700)
# Kernels ask for each fused multiply-add by name, so that no result depends on the optimiser.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wconversion
                    -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(ODELOCK_WERROR)
  add_compile_options(-Werror)
endif()
if(ODELOCK_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/library.cmake)
include(cmake/install.cmake)
add_subdirectory(cli)
add_subdirectory(bench)
add_subdirectory(python)

if(ODELOCK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
