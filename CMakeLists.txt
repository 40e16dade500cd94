cmake_minimum_required(VERSION 3.16)
project(aiotune VERSION 0.1.0 LANGUAGES C)

option(AIOTUNE_TESTS "Build the tests and benchmarks" OFF)
option(AIOTUNE_WERROR "Treat warnings as errors" OFF)
option(AIOTUNE_SANITIZE "Build with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 AIOTUNE_VERSION="${PROJECT_VERSION}")
add_compile_options(
  -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
  -Wno-missing-field-initializers -fstack-protector-strong)
if(AIOTUNE_WERROR)
  add_compile_options(-Werror)
endif()
if(AIOTUNE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
foreach(name json-c libevent_core liburing sqlite3 mount libsystemd inih libutf8proc)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${name})
endforeach()
find_library(libaio aio REQUIRED)
find_program(python python3 REQUIRED)

# A library from the C files of some folders, less the subfolders that EXCEPT names.
# scripts/check-layers says which folder may use which.
function(folders name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCEPT" "OF;USES")
  list(TRANSFORM arg_OF APPEND /*.c)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_OF})
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/(${arg_EXCEPT})/")
  endif()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${arg_USES})
endfunction()

function(embed file variable)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
  set(${variable} ${bytes} PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endfunction()

embed(proto/org.aiotune.tuner.varlink TUNER_BYTES)
embed(proto/org.varlink.service.varlink SERVICE_BYTES)
configure_file(proto/interfaces.c.in interfaces.c @ONLY)

file(GLOB interfaces CONFIGURE_DEPENDS proto/*.varlink)
add_custom_command(
  OUTPUT proto/wire.h proto/wire.c
  COMMAND ${python} ${PROJECT_SOURCE_DIR}/proto/generate proto ${interfaces}
  DEPENDS proto/generate ${interfaces})

folders(shared OF base proto stats model render consumers EXCEPT "client|worker"
        USES m PkgConfig::libutf8proc PkgConfig::json-c)
target_sources(shared PRIVATE ${PROJECT_BINARY_DIR}/interfaces.c ${PROJECT_BINARY_DIR}/proto/wire.c)

folders(service OF device measure consumers/*/worker daemon
        USES shared ${libaio} PkgConfig::liburing PkgConfig::mount PkgConfig::inih
             PkgConfig::libevent_core PkgConfig::sqlite3 PkgConfig::libsystemd Threads::Threads)
add_executable(aiotuned daemon/main.c)
target_link_libraries(aiotuned service)

# The search fits its model between trials, on the job's time.
file(GLOB fitting stats/*.c measure/strategies/*.c)
set_source_files_properties(${fitting} PROPERTIES COMPILE_OPTIONS -O3)

folders(client OF client consumers/*/client USES shared)
embed(client/report/style.css STYLE_BYTES)
configure_file(client/report/style.c.in style.c @ONLY)
target_sources(client PRIVATE ${PROJECT_BINARY_DIR}/style.c)
add_executable(tunectl client/main.c)
target_link_libraries(tunectl client)

include(packaging/install.cmake)
if(AIOTUNE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
