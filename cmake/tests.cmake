# Each tests/c/test_*.c is a program, run on every instruction set. AMBI_ISA is a cap, so a machine
# that lacks one runs its best instead. The C examples use the public headers alone, and run too.

file(GLOB test_sources CONFIGURE_DEPENDS tests/c/test_*.c)
foreach(source IN LISTS test_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ambi_static ambi_internal)
  foreach(isa IN LISTS AMBI_INSTRUCTION_SETS)
    add_test(NAME ${name}.${isa} COMMAND ${name})
    set_tests_properties(${name}.${isa} PROPERTIES
                         ENVIRONMENT "AMBI_ISA=${isa};AMBI_CACHE_DIR=${CMAKE_BINARY_DIR}/kernels")
  endforeach()
endforeach()
target_compile_definitions(test_format PRIVATE TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_link_options(test_edges PRIVATE -Wl,--wrap=ambi_storage_new)

# Sends a target's calls to the wrappers in some files.
function(wrap_calls target)
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(STRINGS ${file} lines REGEX "^WRAP")
    list(TRANSFORM lines REPLACE "^WRAP(\\([^,]*, |_[A-Z]+\\()([A-Za-z_]+).*" "-Wl,--wrap=\\2")
    target_link_options(${target} PRIVATE ${lines})
  endforeach()
endfunction()

wrap_calls(test_exhaustion tests/c/allocations.h)
if(TARGET _native)
  Python_add_library(failing_extension MODULE tests/processes/failing_extension.c
                     $<TARGET_OBJECTS:_native>)
  target_link_libraries(failing_extension PRIVATE ambi_static ambi_internal)
  wrap_calls(failing_extension tests/c/allocations.h tests/processes/failing_extension.c)
endif()

file(GLOB example_sources CONFIGURE_DEPENDS examples/c/*.c)
foreach(source IN LISTS example_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ambi)
  if(name STREQUAL serve) # It needs a model and a client, which the Python tests give it.
    continue()
  endif()
  add_test(NAME example.${name} COMMAND ${name})
  set_tests_properties(example.${name} PROPERTIES
                       ENVIRONMENT "AMBI_CACHE_DIR=${CMAKE_BINARY_DIR}/kernels")
endforeach()

# The Python tests check what the command says. These runs are for the sanitizers.
set(model ${PROJECT_SOURCE_DIR}/tests/data/version_1.ambi)
add_test(NAME command.inspect COMMAND ambi_command inspect ${model} --text)
add_test(NAME command.bench COMMAND ambi_command bench ${model} --size n=4 --runs 2 --profile)
set_tests_properties(command.bench PROPERTIES ENVIRONMENT AMBI_CC=/bin/false)

if(TARGET ambi_transport_mpi AND MPIEXEC_EXECUTABLE)
  add_dependencies(data_parallel ambi_transport_mpi)
  add_test(NAME example.data_parallel.two_ranks
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:data_parallel>)
  # MPI libraries keep some memory to the end.
  set_tests_properties(example.data_parallel.two_ranks PROPERTIES
                       ENVIRONMENT "LSAN_OPTIONS=detect_leaks=0")
endif()

add_executable(bench_passes EXCLUDE_FROM_ALL bench/passes.c)
target_link_libraries(bench_passes PRIVATE ambi_static ambi_internal)
