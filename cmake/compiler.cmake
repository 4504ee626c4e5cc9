# How every C file is compiled.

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
  add_compile_definitions(ODL_SEPARATE_BLOCKS)
  add_link_options(-fsanitize=address,undefined)
endif()
