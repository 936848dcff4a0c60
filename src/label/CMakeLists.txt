weedsight_add_sources()

set(float_model ${PROJECT_SOURCE_DIR}/models/field-float.onnx)
set_source_files_properties(tuner.c TARGET_DIRECTORY libweedsight PROPERTIES
                            COMPILE_DEFINITIONS WS_FLOAT_MODEL="${float_model}" OBJECT_DEPENDS ${float_model})
