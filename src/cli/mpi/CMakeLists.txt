# Built wherever MPI is installed.
find_package(MPI 3 COMPONENTS C)
if(MPI_FOUND)
  add_library(weedsight-mpi MODULE module.c)
  set_target_properties(weedsight-mpi PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(weedsight-mpi PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(weedsight-mpi PRIVATE MPI::MPI_C Threads::Threads)
  add_dependencies(weedsight weedsight-mpi)
endif()
