# Enables C and finds all of packages.txt, or stops with one line that names what is missing. Sets
# odelock_pkg_modules, and odelock_libraries in the order for linking.

# CMake leaves a message on one line if it begins with a space.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR " odelock runs on Linux only, not on ${CMAKE_SYSTEM_NAME}; use WSL or a container.")
endif()

set(missing "")
find_program(ODELOCK_SYSTEM_COMPILER NAMES cc gcc clang)
if(CMAKE_C_COMPILER OR DEFINED ENV{CC} OR ODELOCK_SYSTEM_COMPILER)
  enable_language(C)
else()
  list(APPEND missing gcc libc6-dev)
endif()
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing pkg-config)
endif()

set(packages_file ${CMAKE_CURRENT_LIST_DIR}/packages.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${packages_file})
file(STRINGS ${packages_file} rows REGEX "^[^#]")
foreach(row ${rows})
  string(REGEX MATCH "^([^ ]+) +([^ ]+)$" row "${row}")
  set(package ${CMAKE_MATCH_1})
  set(name ${CMAKE_MATCH_2})
  string(MAKE_C_IDENTIFIER "ODELOCK_${name}" place)
  set(found FALSE)
  if(name MATCHES "^lib([a-z]+)\\.(a|so)")
    # Debian keeps the reference LAPACK and BLAS in folders of their own. Some systems have no
    # static ones.
    find_library(${place} NAMES ${name} ${CMAKE_MATCH_1} PATH_SUFFIXES lapack blas)
    set(found ${${place}})
    list(APPEND odelock_libraries ${found})
  elseif(PKG_CONFIG_FOUND)
    pkg_check_modules(${place} QUIET ${name})
    set(found ${${place}_FOUND})
    list(APPEND odelock_pkg_modules ${name})
  endif()
  if(NOT found)
    list(APPEND missing ${package})
  endif()
endforeach()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR " odelock lacks packages. On Debian or Ubuntu: sudo apt-get install ${missing}")
endif()
