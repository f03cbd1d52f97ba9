# One program holds all the targets. Without libFuzzer it replays the files that it is given.

file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
if(AMBI_FUZZ)
  list(FILTER fuzz_sources EXCLUDE REGEX "/replay\\.c$")
endif()
add_executable(fuzz ${fuzz_sources})
target_link_libraries(fuzz PRIVATE ambi_static ambi_internal)
foreach(function ambi_buffer_new ambi_buffer_zeros ambi_crc32 ambi_program_verify)
  target_link_options(fuzz PRIVATE -Wl,--wrap=${function})
endforeach()

if(AMBI_FUZZ)
  # Counting in the vector loops, or tracing comparisons outside the parsers, costs more than it finds.
  target_compile_options(ambi_objects PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  file(GLOB parsers src/io/*.c src/ops/numpy/subscripts.c)
  list(FILTER parsers EXCLUDE REGEX "/(crc|program_.*code)\\.c$")
  set_property(SOURCE ${parsers} APPEND PROPERTY COMPILE_OPTIONS -fsanitize-coverage=trace-cmp)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
