weedsight_add_sources(model plants segment detect load weigh dose explain timing)

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
target_link_libraries(libweedsight PRIVATE PkgConfig::JANSSON)

# These have no pkg-config file.
target_link_libraries(libweedsight PRIVATE csv unistring)

set(builtin_model ${PROJECT_SOURCE_DIR}/models/field.onnx)
set_source_files_properties(load/builtin.c TARGET_DIRECTORY libweedsight PROPERTIES
                            COMPILE_DEFINITIONS WS_BUILTIN_MODEL="${builtin_model}"
                            OBJECT_DEPENDS ${builtin_model})
