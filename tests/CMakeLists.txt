pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(fuse3 REQUIRED IMPORTED_TARGET fuse3)

folder(sim sim jobs)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} server client sim PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Never sanitized: it has to keep time.
add_executable(modeldisk-server modeldisk/server.c)
target_link_libraries(modeldisk-server PkgConfig::fuse3 m)
target_compile_options(modeldisk-server PRIVATE -fno-sanitize=all)
target_link_options(modeldisk-server PRIVATE -fno-sanitize=all)

add_executable(forbid_io_uring system/forbid_io_uring.c)
add_library(slow_submit MODULE system/slow_submit.c)
set_target_properties(slow_submit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# scripts/fuzz builds this, with clang.
add_executable(fuzz EXCLUDE_FROM_ALL fuzz/parsers.c)
target_link_libraries(fuzz client common -fsanitize=fuzzer)

add_executable(faulty-aiotuned system/faults.c ../daemon/main.c ../daemon/daemon.c)
target_link_libraries(faulty-aiotuned server PkgConfig::libsystemd)
file(STRINGS system/faults.c wrappers REGEX "^(ALLOCATES|WRAP)\\(")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS system/faults.c)
foreach(line ${wrappers})
  string(REGEX MATCH ", ([a-z_0-9]+), \\(" ignored "${line}")
  target_link_options(faulty-aiotuned PRIVATE LINKER:--wrap=${CMAKE_MATCH_1})
endforeach()
target_link_options(faulty-aiotuned PRIVATE LINKER:--wrap=clock_gettime,--wrap=pool_run)

# Both programs again, with a profile that is one more file and one more row in the table.
file(READ ../profiles/profiles.def rows)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../profiles/profiles.def)
file(GENERATE OUTPUT toy/profiles/profiles.def CONTENT "${rows}PROFILE(toy)\n")
add_library(toy OBJECT system/toy_profile.c ../profiles/profile.c
                       ../daemon/worker/workloads/workloads.c)
target_include_directories(toy BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/toy)
target_link_libraries(toy worker)
add_executable(toy-aiotuned ../daemon/main.c ../daemon/daemon.c)
target_link_libraries(toy-aiotuned toy server PkgConfig::libsystemd)
add_executable(toy-tunectl ../client/main.c)
target_link_libraries(toy-tunectl toy client)
