#include <atomic>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <random>
#include <thread>

#include "support/calls.hpp"
#include "support/system.hpp"

namespace cochat::test::soaking {

#if defined(__SANITIZE_THREAD__)
constexpr bool is_under_tsan = true;
#elif defined(__has_feature)
constexpr bool is_under_tsan = __has_feature(thread_sanitizer);
#else
constexpr bool is_under_tsan = false;
#endif

/// What happens to a call. The first three are the server's doing, and it is told by a header.
enum class Fate { answered, reset, busy, left_early, slot_cancelled, stopped, timed_out };

struct Tally {
  std::atomic<int> started = 0;
  std::atomic<int> ends_heard = 0;
  std::atomic<int> answered = 0;
  std::atomic<int> surprises = 0;
};

void serve(Exchange& exchange) {
  const auto fate = static_cast<Fate>(std::stoi(exchange.request.headers.at("x-fate")));
  if (fate == Fate::busy) return exchange.respond(503, "", {{"retry-after-ms", "0"}});
  exchange.begin();
  exchange.chunk(text_event("a"));
  if (fate == Fate::reset) return exchange.reset();
  if (fate != Fate::answered) return exchange.wait_for_close();
  exchange.chunk(text_event("b", "stop") + done_event);
  exchange.end();
}

/// Runs `action` after `turns` turns of `executor`, so that it lands in any phase of a call.
void after_turns(const asio::any_io_executor& executor, int turns, std::function<void()> action) {
  asio::post(executor, [executor, turns, action = std::move(action)] {
    if (turns > 0) return after_turns(executor, turns - 1, action);
    action();
  });
}

asio::awaitable<void> make_call(Client client, Fate fate, CallOptions options, Tally& tally) {
  options.headers.emplace_back("X-Fate", std::to_string(static_cast<int>(fate)));
  std::string text;
  std::optional<ErrorKind> kind;
  try {
    COCHAT_FOR_CO_AWAIT(const ChatChunk& chunk, client.stream(question(), options)) {
      text += chunk.text();
      if (fate == Fate::left_early) break;
    }
  } catch (...) {
    kind = Error::from(std::current_exception()).kind();
  }
  bool is_right = kind == ErrorKind::cancelled;
  if (fate == Fate::answered) is_right = !kind && text == "ab";
  if (fate == Fate::reset) is_right = kind == ErrorKind::truncated || kind == ErrorKind::connection;
  if (fate == Fate::busy) is_right = kind == ErrorKind::server;
  if (fate == Fate::timed_out) is_right = kind == ErrorKind::timeout;
  if (fate == Fate::left_early) is_right = !kind && text == "a";
  if (!is_right) ++tally.surprises;
  if (fate == Fate::answered) ++tally.answered;
}

asio::awaitable<void> make_calls(Client client, asio::any_io_executor any_thread, int calls,
                                 unsigned seed, Tally& tally) {
  const asio::any_io_executor strand = co_await asio::this_coro::executor;
  std::mt19937 random(seed);
  for (int i = 0; i < calls; ++i) {
    const auto draw = static_cast<int>(random() % 10);
    Fate fate = draw < 7 ? static_cast<Fate>(draw) : Fate::answered;
    // Asio itself needs a strand to emit a signal.
    if (fate == Fate::slot_cancelled && strand == any_thread) fate = Fate::stopped;
    const auto turns = static_cast<int>(random() % 30);
    const auto signal = std::make_shared<asio::cancellation_signal>();
    const auto stop = std::make_shared<std::stop_source>();
    CallOptions options;
    options.stop_token = stop->get_token();
    if (fate == Fate::timed_out) options.timeouts.total = 1ms * (turns % 3);
    options.max_retries = fate == Fate::busy ? 1 : 0;
    if (fate == Fate::stopped) after_turns(any_thread, turns, [stop] { stop->request_stop(); });
    if (fate == Fate::slot_cancelled) {
      after_turns(strand, turns, [signal] { signal->emit(asio::cancellation_type::terminal); });
    }
    ++tally.started;
    co_await asio::co_spawn(strand, make_call(client, fate, options, tally),
                            asio::bind_cancellation_slot(signal->slot(), asio::use_awaitable));
  }
}

void soak(int calls, bool has_strands, const ServerTls& tls, const std::string& ca_file) {
  constexpr int workers = 20;
  const std::ptrdiff_t descriptors = open_descriptors();
  Tally tally;
  {
    const ScriptServer server(serve, tls);
    ClientConfig config = server.config();
    config.base_url.replace(config.base_url.find("127.0.0.1"), 9, "localhost");
    config.resolver = resolving_to({"127.0.0.1"});
    config.tls.ca_file = ca_file;
    config.pool.max_connections = 12;
    config.timeouts.connect = 100s;
    config.observer.on_end = [&](const CallEnd&) { ++tally.ends_heard; };
    asio::io_context io;
    RateLimitConfig generous;
    generous.requests_per_minute = 1e7;
    CircuitBreakerConfig patient;
    patient.failure_threshold = calls;
    const Client direct(io.get_executor(), config);
    const Client wrapped = with_circuit_breaker(with_rate_limit(direct, generous), patient);
    for (unsigned i = 0; i < workers; ++i) {
      asio::co_spawn(
          has_strands ? asio::any_io_executor(asio::make_strand(io)) : io.get_executor(),
          make_calls(i % 4 == 0 ? wrapped : direct, io.get_executor(), calls / workers, i, tally),
          [](const std::exception_ptr& failure) { EXPECT_FALSE(failure); });
    }
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) thread = std::jthread([&] { io.run(); });
  }
  EXPECT_EQ(tally.started, calls);
  EXPECT_EQ(tally.surprises, 0);
  EXPECT_GT(tally.answered, calls / 3);
  // Asio cancels some calls before their first pull, and those are not heard of.
  EXPECT_THAT(
      tally.ends_heard.load(),
      testing::AllOf(testing::Le(calls), testing::Ge(has_strands ? calls * 9 / 10 : calls)));
  EXPECT_EQ(open_descriptors(), descriptors);
}

TEST(Soak, FourThreadsShareOneClientThroughCancelsResetsAndEarlyExits) {
  soak(is_under_tsan ? 2000 : 20'000, true, {}, "");
}

TEST(Soak, TheSameWithNoStrands) { soak(is_under_tsan ? 2000 : 10'000, false, {}, ""); }

TEST(Soak, TheSameOverTls) {
  const Certificates certificates;
  for (const bool has_strands : {true, false})
    soak(300, has_strands, certificates.server(), certificates.ca_file());
}

#ifdef COCHAT_HTTP2
// The server takes 8 streams on a connection, and closes one that resets too many.
TEST(Soak, TheSameOverHttp2) {
  const Certificates certificates;
  for (const bool has_strands : {true, false}) {
    soak(is_under_tsan ? 1000 : 3000, has_strands, certificates.http2_server(),
         certificates.ca_file());
  }
}
#endif

}  // namespace cochat::test::soaking
