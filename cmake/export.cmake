# The fixed parts of exported code, in src/export/runtime. `runtime_text` is a source that embeds
# them in the library.

set(runtime ${CMAKE_CURRENT_LIST_DIR}/../src/export/runtime)
file(GLOB runtime_files CONFIGURE_DEPENDS ${runtime}/*.[ch] ${runtime}/*.in)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${runtime_files})

set(embedded "")
foreach(file ${runtime_files})
  cmake_path(GET file FILENAME name)
  file(READ ${file} digits HEX)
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
  set(shared_features HAS_INPUTS HAS_TIME HAS_NEWTON HAS_LINEAR_TERM HAS_MODEL_EXCHANGE)
  set(fixed_features HAS_ADAMS HAS_SAMPLING HAS_GUARD HAS_CUBE)
  set(adaptive_features HAS_CONTROL HAS_INTERPOLANT HAS_IMPLICIT_STAGES)
  foreach(kind fixed adaptive)
    add_library(runtime_${kind} OBJECT ${runtime}/model.c ${runtime}/fmu.c)
    set_target_properties(runtime_${kind} PROPERTIES C_STANDARD 99)
    target_include_directories(runtime_${kind} PRIVATE ${runtime})
    target_compile_definitions(runtime_${kind} PRIVATE ${shared_features} ${${kind}_features})
    target_compile_options(runtime_${kind} PRIVATE -pedantic -Wno-missing-prototypes)
  endforeach()
endif()
