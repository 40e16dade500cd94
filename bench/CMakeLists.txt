add_executable(simulate simulate.c)
target_link_libraries(simulate sim)

add_executable(holdout holdout.c)
target_link_libraries(holdout sim)

add_executable(transfer transfer.c)
target_link_libraries(transfer service)

add_executable(alarms alarms.c)
target_link_libraries(alarms sim)

foreach(name coverage survey)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} sim client)
  target_link_options(${name} PRIVATE LINKER:--wrap=scratch_open,--wrap=handles_open,--wrap=handles_run)
endforeach()
add_test(NAME coverage COMMAND coverage 1 120 82)
set_tests_properties(coverage PROPERTIES DISABLED ${AIOTUNE_SANITIZE})

add_executable(poll poll.c)
target_link_libraries(poll shared)

add_executable(replay replay.c)
target_link_libraries(replay ${libaio} Threads::Threads)
