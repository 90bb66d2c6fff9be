find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS 
  module.cc convert.cc doubles.cc distribution.cc estimate.cc update.cc glm.cc latent.cc report.cc remote.cc)
target_link_libraries(_core PRIVATE expfam_cli)

if(SKBUILD)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
  # The wheel may meet an older C++ runtime than that of the compiler which built it.
  target_link_options(_core PRIVATE "$<$<PLATFORM_ID:Linux>:-static-libstdc++;LINKER:--exclude-libs,ALL>")
  install(TARGETS _core DESTINATION expfam)
  if(expfam_hwy_type STREQUAL "SHARED_LIBRARY")
    expfam_bundle_highway(expfam)
  endif()
elseif(CMAKE_BUILD_TYPE STREQUAL "Checked")
  # A sanitizer's runtime must be in the program itself, so the tests get an interpreter with it.
  find_package(Python REQUIRED COMPONENTS Development.Embed)
  file(CONFIGURE OUTPUT interpreter.cc CONTENT
    "#include <Python.h>\nint main(int count, char** words) { return Py_BytesMain(count, words); }")
  add_executable(interpreter "${CMAKE_CURRENT_BINARY_DIR}/interpreter.cc")
  target_link_libraries(interpreter PRIVATE Python::Python)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY expfam)
else()
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/expfam")
endif()
