# Compiles src/kernel/simd once for each instruction set and precision, into `kernel_objects`.
# The list of sets matches the one in src/kernel/kernels.c, which chooses among them at run time.

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(instruction_sets baseline avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(instruction_sets neon)
else()
  set(instruction_sets baseline)
endif()
set(avx2_flags -mavx2 -mfma)
# Tuned for no processor, GCC loads a wide vector again for each multiply-add that uses it.
set(avx512_flags -mavx512f -mavx512dq -mfma $<$<C_COMPILER_ID:GNU>:-mtune=skylake-avx512>)

# GCC would undo the kernels' interleaving of independent chains, and vectorise their addresses.
set(interleave_flags $<$<C_COMPILER_ID:GNU>:-fno-tree-ter$<SEMICOLON>-fno-tree-slp-vectorize>)

set(kernel_root ${CMAKE_CURRENT_LIST_DIR}/..)
file(GLOB kernel_sources CONFIGURE_DEPENDS ${kernel_root}/src/kernel/simd/*.c)
foreach(isa ${instruction_sets})
  foreach(bits 32 64)
    set(variant ${isa}_f${bits})
    add_library(kernels_${variant} OBJECT ${kernel_sources})
    target_include_directories(kernels_${variant} PRIVATE ${kernel_root}/include ${kernel_root}/src)
    target_compile_definitions(kernels_${variant} PRIVATE ODL_BITS=${bits} ODL_SUFFIX=${variant})
    target_compile_options(kernels_${variant} PRIVATE ${${isa}_flags} ${interleave_flags})
    list(APPEND kernel_objects $<TARGET_OBJECTS:kernels_${variant}>)
  endforeach()
endforeach()
