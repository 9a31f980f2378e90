find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
find_package(CURL REQUIRED)
find_package(nlohmann_json 3 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

add_custom_target(bench)

# add_bench_program(NAME SOURCE LIBRARY...) makes bin/bench_NAME a part of the target `bench`.
function(add_bench_program name source)
  add_executable(bench_${name} ${source})
  set_target_properties(bench_${name} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(bench_${name} PRIVATE ${ARGN})
  add_dependencies(bench bench_${name})
endfunction()

add_bench_program(server server.cpp OpenSSL::SSL)
add_bench_program(encode encode.cpp cochat::cochat)
add_bench_program(agent agent.cpp cochat::cochat)
add_bench_program(floor clients/floor.cpp)
add_bench_program(cochat clients/cochat.cpp cochat::cochat ZLIB::ZLIB)
add_bench_program(by_hand clients/by_hand.cpp Boost::json Threads::Threads ZLIB::ZLIB)
add_bench_program(libcurl clients/libcurl.cpp CURL::libcurl nlohmann_json::nlohmann_json ZLIB::ZLIB)
