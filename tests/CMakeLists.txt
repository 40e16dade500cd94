pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(fuse3 REQUIRED IMPORTED_TARGET fuse3)

folders(sim OF sim USES service)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} client sim PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
# These count outcomes over thousands of sweeps, of code that other tests run under the sanitizers.
set_tests_properties(test_sweep_limits test_verdicts PROPERTIES DISABLED ${AIOTUNE_SANITIZE})

# Never sanitized: it has to keep time.
add_executable(modeldisk-server modeldisk/server.c)
target_link_libraries(modeldisk-server PkgConfig::fuse3 m)
target_compile_options(modeldisk-server PRIVATE -fno-sanitize=all)
target_link_options(modeldisk-server PRIVATE -fno-sanitize=all)

add_executable(forbid_io_uring system/forbid_io_uring.c)

# scripts/fuzz builds this, with clang.
file(GLOB configuration ../daemon/common/config*.c)
add_executable(fuzz EXCLUDE_FROM_ALL fuzz/parsers.c ${configuration})
target_link_libraries(fuzz client PkgConfig::inih -fsanitize=fuzzer)

# The daemon that most system tests run. The functions to wrap are read from its sources.
file(GLOB seam CONFIGURE_DEPENDS system/faults.c system/simulated/*.c)
add_executable(faulty-aiotuned ${seam} ../daemon/main.c)
target_link_libraries(faulty-aiotuned sim)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${seam})
foreach(source ${seam})
  file(STRINGS ${source} wrappers REGEX "^(ALLOCATES|WRAP|WRAPPED)\\(")
  foreach(line ${wrappers})
    string(REGEX MATCH "(^WRAPPED\\(|, )([a-z_0-9]+)(\\);$|, \\()" ignored "${line}")
    target_link_options(faulty-aiotuned PRIVATE LINKER:--wrap=${CMAKE_MATCH_2})
  endforeach()
endforeach()

# Both programs again, with a consumer that is one more folder and one more row in the table.
file(READ ../consumers/consumers.def rows)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../consumers/consumers.def)
file(GENERATE OUTPUT toy/consumers/consumers.def CONTENT "${rows}CONSUMER(toy)\n")
function(program_with_toy name library part)
  file(GLOB sources CONFIGURE_DEPENDS consumers/toy/*.c consumers/toy/${part}/*.c)
  add_executable(toy-${name} ${sources} ../model/consumer.c ${ARGN})
  target_include_directories(toy-${name} BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/toy)
  target_link_libraries(toy-${name} ${library})
endfunction()
program_with_toy(aiotuned service worker ../daemon/main.c ../measure/workloads.c)
program_with_toy(tunectl client client ../client/main.c ../client/cli/consumers.c)
