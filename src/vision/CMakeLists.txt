weedsight_add_sources(plants model segment detect load weigh dose overlay explain timing)

set(builtin_model ${PROJECT_SOURCE_DIR}/models/field.onnx)
set_source_files_properties(load/builtin.c TARGET_DIRECTORY libweedsight PROPERTIES
                            COMPILE_DEFINITIONS WS_BUILTIN_MODEL="${builtin_model}"
                            OBJECT_DEPENDS ${builtin_model})
