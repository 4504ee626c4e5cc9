# The fixed parts of exported code: src/export/runtime, and src/portable, which the library itself
# includes. `runtime_text` is a source that embeds them in the library.

cmake_path(SET sources_root NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../src)
set(runtime ${sources_root}/export/runtime)
file(GLOB runtime_files CONFIGURE_DEPENDS ${runtime}/*.[ch] ${runtime}/*.in
     ${sources_root}/portable/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${runtime_files})

set(embedded "")
foreach(file ${runtime_files})
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  if(file MATCHES "/portable/[^/]*$")
    # An export has each header once and in order, so it needs no guards and no includes. It may be
    # compiled as C++, which has no `restrict`.
    set(name portable/${name})
    string(REGEX REPLACE "#ifndef.*#include[^\n]*\n(.*)\n#endif\n$" "\\1" text "${text}")
    string(REPLACE "restrict " "" text "${text}")
  endif()
  string(HEX "${text}" digits)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${digits})
  string(APPEND embedded "    {\"${name}\", (const unsigned char[]){${bytes}0}},\n")
endforeach()
set(runtime_text ${PROJECT_BINARY_DIR}/runtime_text.c)
file(CONFIGURE OUTPUT ${runtime_text} CONTENT [[
#include "export/template.h"

const odl_embedded_file odl_runtime_files[] = {
@embedded@    {0}};
]] @ONLY)

# They are also compiled as they stand, around sample numbers, for the warnings and the linter.
if(ODELOCK_BUILD_TESTS)
  set(shared_features HAS_INPUTS HAS_TIME HAS_NEWTON HAS_LU HAS_FILTER HAS_MODEL_EXCHANGE)
  set(fixed_features HAS_ADAMS HAS_SAMPLING HAS_GUARD HAS_AXES)
  set(adaptive_features HAS_CONTROL HAS_INTERPOLANT HAS_IMPLICIT_STAGES HAS_DELAYS HAS_OUTPUT_MAP
      HAS_START_SEARCH HAS_SEARCH_FROM_OUTPUTS HAS_PARAMETERS HAS_STARTS
      HAS_START_TIME HAS_DOSES HAS_SWITCHES)
  foreach(kind fixed adaptive)
    add_library(runtime_${kind} OBJECT ${runtime}/model.c ${runtime}/fmu.c)
    set_target_properties(runtime_${kind} PROPERTIES C_STANDARD 99)
    target_include_directories(runtime_${kind} PRIVATE ${runtime} ${sources_root})
    target_compile_definitions(runtime_${kind} PRIVATE ${shared_features} ${${kind}_features})
    target_compile_options(runtime_${kind} PRIVATE -pedantic -Wno-missing-prototypes)
  endforeach()
endif()
