# Lays the package out in python/ of the build folder, as links. A wheel gets copies of the same files.
if(SKBUILD)
  set(WEEDSIGHT_PYTHON ${Python_EXECUTABLE})
endif()
set(package ${CMAKE_CURRENT_BINARY_DIR}/weedsight)

# Usage: add_to_package(FOLDER PATTERN...)
function(add_to_package folder)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  file(MAKE_DIRECTORY ${package}/${folder})
  foreach(source IN LISTS files)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${package}/${folder}/${name} SYMBOLIC)
  endforeach()
  if(SKBUILD)
    install(FILES ${files} DESTINATION weedsight/${folder} COMPONENT python)
  endif()
endfunction()

add_to_package(. weedsight/*.py weedsight/*.pyi weedsight/py.typed)
add_to_package(models ../models/*.onnx ../models/README.md)
add_to_package(examples ../examples/*.ini)

set(declarations ${CMAKE_CURRENT_SOURCE_DIR}/packaging/declarations.py)
list(TRANSFORM headers REPLACE ".*/([^/]*)\\.in$" "${PROJECT_BINARY_DIR}/include/weedsight/\\1")
add_custom_command(OUTPUT ${package}/_ffi.py DEPENDS ${declarations} ${headers}
                   COMMAND ${WEEDSIGHT_PYTHON} ${declarations} ${CMAKE_C_COMPILER} ${package}/_ffi.py ${headers})
add_custom_target(python_package ALL DEPENDS ${package}/_ffi.py
                  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:weedsight-shared> ${package}/libweedsight.so)

if(SKBUILD)
  add_dependencies(python_package weedsight)
  install(FILES _weedsight_command.py DESTINATION . COMPONENT python)
  install(FILES ${package}/_ffi.py DESTINATION weedsight COMPONENT python)
  install(FILES $<TARGET_FILE:weedsight-shared> DESTINATION weedsight RENAME libweedsight.so COMPONENT python)
  install(TARGETS weedsight DESTINATION weedsight/bin COMPONENT python)
elseif(WEEDSIGHT_TESTS)
  add_test(NAME python_package WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${WEEDSIGHT_PYTHON} -m pytest -q -p no:cacheprovider tests/python)
  set_tests_properties(python_package PROPERTIES ENVIRONMENT
                       "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};PATH=${PROJECT_BINARY_DIR}:$ENV{PATH};CC=${CMAKE_C_COMPILER}")
endif()
