weedsight_add_sources(losses loop cuda int8 segment detect weigh teach)

set(start_model ${PROJECT_SOURCE_DIR}/models/field-float.onnx)
set_source_files_properties(teach/start_model.c TARGET_DIRECTORY libweedsight PROPERTIES
                            COMPILE_DEFINITIONS WS_START_MODEL="${start_model}"
                            OBJECT_DEPENDS ${start_model})
