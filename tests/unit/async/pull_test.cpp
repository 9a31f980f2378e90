#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <cstdint>
#include <string>
#include <thread>

#include "fixtures.hpp"

namespace cochat::test::pulling {

using testing::ElementsAre;

TEST(Generator, GivesItsItemsAndThenStaysAtItsEnd) {
  asio::io_context io;
  auto items = count_to(2);
  EXPECT_EQ(run(io, items.next()), 1);
  EXPECT_EQ(run(io, items.next()), 2);
  EXPECT_EQ(run(io, items.next()), std::nullopt);
  EXPECT_EQ(run(io, items.next()), std::nullopt);
}

async_generator<int> noting_steps(int& steps) {
  while (true) co_yield ++steps;
}

TEST(Generator, RunsOnlyAsFarAsItIsPulled) {
  asio::io_context io;
  int steps = 0;
  auto items = noting_steps(steps);
  poll(io);
  EXPECT_EQ(steps, 0);
  run(io, items.next());
  poll(io);
  EXPECT_EQ(steps, 1);
}

/// Neither copyable, assignable nor default-constructible.
struct Rare {
  explicit Rare(int value) : value(std::make_unique<int>(value)) {}
  Rare(Rare&&) = default;
  Rare& operator=(Rare&&) = delete;
  std::unique_ptr<int> value;
};

asio::awaitable<Rare> make_rare(int value) {
  co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
  co_return Rare(value);
}

async_generator<Rare> rarities() {
  co_yield Rare(1);
  co_yield co_await make_rare(2);
}

asio::awaitable<int> sum_rarities() {
  int sum = 0;
  COCHAT_FOR_CO_AWAIT(const Rare& rare, rarities()) {
    sum += *rare.value;
  }
  co_return sum;
}

TEST(Generator, CarriesAnyMovableTypeAndAwaitsAwaitables) {
  asio::io_context io;
  EXPECT_EQ(run(io, sum_rarities()), 3);
  static_assert(!std::is_copy_constructible_v<async_generator<int>>);
}

async_generator<std::string> yielding_a_variable() {
  std::string text(40, 'a');
  co_yield text;
  co_yield text;
  co_yield "converted to a string that is too long to be stored inline";
}

TEST(Generator, CopiesAVariableThatItYields) {
  asio::io_context io;
  EXPECT_THAT(run(io, to_vector(yielding_a_variable())),
              ElementsAre(std::string(40, 'a'), std::string(40, 'a'), testing::StartsWith("conv")));
}

async_generator<std::string> seeing_errors(asio::steady_timer& timer) {
  asio::post(timer.get_executor(), [&timer] { timer.cancel(); });
  std::string seen;
  try {
    co_await timer.async_wait(asio::deferred);
  } catch (const boost::system::system_error& error) {
    seen = error.code().message();
  }
  co_yield seen;
  throw Error(ErrorKind::server, "broken");
}

TEST(Generator, ThrowsAnOperationsErrorInTheBodyAndItsOwnAtEveryLaterPull) {
  asio::io_context io;
  auto timer = endless_timer(io);
  auto items = seeing_errors(timer);
  EXPECT_EQ(run(io, items.next()), make_error_code(asio::error::operation_aborted).message());
  for (int i = 0; i < 2; ++i) EXPECT_STREQ(error_of(io, items.next()).what(), "broken");
}

asio::awaitable<std::vector<int>> looping() {
  std::vector<int> seen;
  auto items = count_to(6);
  COCHAT_FOR_CO_AWAIT(const int item, items) {
    if (item == 1) continue;
    if (item == 3) break;
    seen.push_back(item);
  }
  COCHAT_FOR_CO_AWAIT(const int outer, items) {
    COCHAT_FOR_CO_AWAIT(const int inner, count_to(1)) {
      seen.push_back(10 * outer + inner);
    }
    if (outer == 5) co_return seen;
  }
  co_return std::vector<int>();
}

TEST(Generator, TheLoopMacroBreaksContinuesNestsAndResumes) {
  asio::io_context io;
  EXPECT_THAT(run(io, looping()), ElementsAre(2, 41, 51));
}

asio::awaitable<int> sum_by_iterator(async_generator<int> items) {
  int sum = 0;
  for (auto at = co_await items.begin(); at != items.end(); co_await ++at) sum += *at;
  co_return sum;
}

TEST(Generator, HasAwaitableIterators) {
  asio::io_context io;
  EXPECT_EQ(run(io, sum_by_iterator(doubled(count_to(4)))), 20);
}

struct StackSpan {
  std::uintptr_t low = UINTPTR_MAX;
  std::uintptr_t high = 0;
  [[gnu::noinline]] void note() {
    const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    low = std::min(low, here);
    high = std::max(high, here);
  }
};

async_generator<int> only_last(async_generator<int> source, StackSpan& stack) {
  int last = 0;
  COCHAT_FOR_CO_AWAIT(const int item, source) {
    stack.note();
    last = item;
  }
  co_yield last;
}

asio::awaitable<int> count_items(async_generator<int> items, StackSpan& stack) {
  int count = 0;
  while (co_await items.next()) {
    stack.note();
    ++count;
  }
  co_return count;
}

TEST(Generator, AMillionItemsKeepTheStackFlat) {
  asio::io_context io;
  StackSpan direct;
  EXPECT_EQ(run(io, count_items(count_to(1'000'000), direct)), 1'000'000);
  EXPECT_LT(direct.high - direct.low, 65536U);
  StackSpan staged;
  EXPECT_THAT(run(io, to_vector(only_last(count_to(1'000'000), staged))), ElementsAre(1'000'000));
  EXPECT_LT(staged.high - staged.low, 65536U);
}

TEST(Generator, AHotStreamLetsOtherHandlersRunEvenThroughAStageThatDropsAll) {
  asio::io_context io;
  int turns = 0;
  std::function<void()> take_turn = [&] {
    ++turns;
    asio::post(io, take_turn);
  };
  asio::post(io, take_turn);
  StackSpan stack;
  run(io, count_items(count_to(20'000), stack));
  EXPECT_GT(std::exchange(turns, 0), 100);
  run(io, to_vector(only_last(count_to(20'000), stack)));
  EXPECT_GT(turns, 100);
}

TEST(Generator, CompletesACallbackNeverFromInsideTheCall) {
  asio::io_context io;
  auto items = count_to(1);
  Pulled pulled;
  asio::post(io, [&] {
    items.async_next(io.get_executor(), pulled.handler());
    EXPECT_FALSE(pulled.has_ended);
  });
  io.run();
  EXPECT_EQ(pulled.item, 1);
}

TEST(GeneratorThreads, ServesBlockingCodeThroughAFuture) {
  asio::io_context io;
  auto work = asio::make_work_guard(io);
  const std::jthread first([&] { io.run(); });
  const std::jthread second([&] { io.run(); });
  const asio::any_io_executor strand = asio::make_strand(io);
  auto items = doubled(count_to(300));
  int sum = 0;
  while (const std::optional<int> item = items.async_next(strand, asio::use_future).get())
    sum += *item;
  work.reset();
  EXPECT_EQ(sum, 300 * 301);
}

async_generator<int> ticking(int count) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  for (int i = 0; i < count; ++i) {
    for (int wait = 0; wait < i % 5; ++wait) co_await asio::post(executor, asio::deferred);
    co_yield i;
  }
}

asio::awaitable<std::vector<int>> racing(async_generator<int> items, int& losses) {
  using asio::experimental::awaitable_operators::operator||;
  asio::steady_timer expired(co_await asio::this_coro::executor, asio::steady_timer::time_point());
  std::vector<int> seen;
  while (true) {
    const auto winner = co_await (expired.async_wait(asio::use_awaitable) || items.ready());
    if (winner.index() == 0 && ++losses % 3 != 0) continue;
    const std::optional<int> item = co_await items.next();
    if (!item) co_return seen;
    seen.push_back(*item);
  }
}

TEST(Generator, RacingReadyAgainstATimerLosesNoItem) {
  asio::io_context io;
  int losses = 0;
  const std::vector<int> seen = run(io, racing(ticking(500), losses));
  ASSERT_EQ(seen.size(), 500U);
  for (int i = 0; i < 500; ++i) EXPECT_EQ(seen[i], i);
  EXPECT_GT(losses, 0);
}

TEST(Generator, RefusesASecondPullAtOnceAndAPullAfterAMove) {
  asio::io_context io;
  auto timer = endless_timer(io);
  Witness witness;
  auto items = stalling(timer, witness);
  run(io, items.next());
  Pulled first;
  items.async_next(io.get_executor(), first.handler());
  EXPECT_THROW(run(io, items.next()), std::logic_error);
  timer.cancel();
  poll(io);
  EXPECT_EQ(first.item, 2);
  const auto moved = std::move(items);
  EXPECT_THROW((void)items.next(), std::logic_error);  // NOLINT(bugprone-use-after-move)
}

}  // namespace cochat::test::pulling
