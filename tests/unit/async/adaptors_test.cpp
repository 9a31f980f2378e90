#include <algorithm>
#include <array>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <cochat/adaptors.hpp>
#include <cochat/blocking_range.hpp>
#include <iterator>
#include <string>
#include <thread>

#include "fixtures.hpp"

namespace own_stages {

/// A program's own stage of the same name is still the only one that an unqualified call finds.
template <class T>
int take(cochat::async_generator<T>, std::size_t);
static_assert(std::is_same_v<decltype(take(cochat::test::count_to(1), 1)), int>);

}  // namespace own_stages

namespace cochat::test::adapting {

using testing::ElementsAre;

TEST(Adaptors, TransformFilterAndTakeChainWithItemsThatOnlyMove) {
  asio::io_context io;
  auto boxed = transform(count_to(100), [](int item) { return std::make_unique<int>(item); });
  auto even = filter(std::move(boxed), [](const auto& box) { return *box % 2 == 0; });
  auto texts = transform(take(merge(std::move(even)), 3),
                         [](std::unique_ptr<int> box) { return std::to_string(*box); });
  EXPECT_THAT(run(io, to_vector(std::move(texts))), ElementsAre("2", "4", "6"));
  EXPECT_THAT(run(io, to_vector(take(count_to(2), 5))), ElementsAre(1, 2));
}

TEST(Adaptors, TakeEndsItsSourceWithTheLastItemAndNeverPullsOneMore) {
  asio::io_context io;
  auto timer = endless_timer(io);
  Witness witness;
  auto first = take(stalling(timer, witness), 1);
  EXPECT_EQ(run(io, first.next()), 1);
  EXPECT_EQ(witness.frames(), 0);
  EXPECT_EQ(run(io, first.next()), std::nullopt);
  const auto fail = [](int) -> int { throw std::range_error("pulled"); };
  EXPECT_THAT(run(io, to_vector(take(transform(count_to(1), fail), 0))), ElementsAre());
  EXPECT_THROW(run(io, to_vector(take(transform(count_to(1), fail), 1))), std::range_error);
}

TEST(Adaptors, MergeTakesTurnsAndIsNotHeldUpByASourceThatWaits) {
  asio::io_context io;
  auto timer = endless_timer(io);
  Witness witness;
  auto all = merge(stalling(timer, witness), doubled(count_to(2)), take(count_to(9), 3));
  for (const int expected : {1, 2, 1, 4, 2, 3}) EXPECT_EQ(run(io, all.next()), expected);
  timer.cancel();
  EXPECT_THAT(run(io, to_vector(std::move(all))), ElementsAre(2));
  EXPECT_THAT(run(io, to_vector(merge(std::vector<async_generator<int>>()))), ElementsAre());
}

async_generator<int> telling_of_cancel(asio::steady_timer& timer, int& cancels) {
  const GeneratorControl self = co_await this_generator;
  self.on_cancel([&cancels] { ++cancels; });
  co_await timer.async_wait(asio::deferred);
}

TEST(Adaptors, MergeCancelsItsSourcesAtOnceWhenItIsCancelledOrOneFails) {
  asio::io_context io;
  auto timer = endless_timer(io);
  int cancels = 0;
  auto all = merge(telling_of_cancel(timer, cancels), telling_of_cancel(timer, cancels));
  Pulled pulled;
  all.async_next(io.get_executor(), pulled.handler());
  poll(io);
  all.cancel();
  EXPECT_EQ(cancels, 2);
  io.run();
  EXPECT_TRUE(pulled.was_cancelled());

  const auto fail = [](int) -> int { throw Error(ErrorKind::quota, "broke"); };
  all = merge(telling_of_cancel(timer, cancels), transform(count_to(1), fail));
  EXPECT_EQ(error_of(io, all.next()).kind(), ErrorKind::quota);
  EXPECT_EQ(cancels, 3);
}

/// Ignores a cancellation until `timer` is cancelled.
async_generator<int> stubborn(asio::steady_timer& timer, Witness& witness) {
  const std::shared_ptr<int> held = witness.token;
  auto deaf = asio::bind_cancellation_slot(asio::cancellation_slot(), asio::use_awaitable);
  co_await timer.async_wait(deaf);
}

TEST(Adaptors, NoPullGivesTheEndWhileASourceOfAMergeStillRuns) {
  enum Ending { error, cancel_in_pull, cancel_between_pulls, taken, stage_throws };
  for (const Ending ending : {error, cancel_in_pull, cancel_between_pulls, taken, stage_throws}) {
    SCOPED_TRACE(ending);
    asio::io_context io;
    std::array timers{endless_timer(io), endless_timer(io)};
    Witness witness;
    const auto one_or_throw = [](int item) { return item == 1 ? 1 : throw std::range_error("2"); };
    auto numbers = count_to(ending == error || ending == stage_throws ? 2 : 1);
    if (ending == error) numbers = transform(std::move(numbers), one_or_throw);
    auto all = merge(stubborn(timers[0], witness), merge(stubborn(timers[1], witness)),
                     std::move(numbers));
    all = transform(take(std::move(all), ending == taken ? 1 : 9), one_or_throw);
    EXPECT_EQ(run(io, all.next()), 1);
    if (ending == cancel_between_pulls) all.cancel();
    Pulled pulled;
    all.async_next(io.get_executor(), pulled.handler());
    poll(io);
    if (ending == cancel_in_pull) all.cancel();
    for (asio::steady_timer& timer : timers) {
      poll(io);
      EXPECT_FALSE(pulled.has_ended);
      timer.cancel();
    }
    poll(io);
    EXPECT_TRUE(pulled.has_ended);
    EXPECT_EQ(pulled.failure == nullptr, ending == taken);
    EXPECT_EQ(witness.frames(), 0);
  }
}

asio::awaitable<void> take_one_of_two(Witness& witness) {
  const std::shared_ptr<int> held = witness.token;
  asio::steady_timer timer(co_await asio::this_coro::executor, std::chrono::hours(1));
  Witness unused;
  auto first = take(merge(stubborn(timer, unused), count_to(1)), 1);
  co_await to_vector(std::move(first));
}

TEST(Adaptors, AContextMayGoWhileAnEndWaitsForASource) {
  Witness witness;
  {
    asio::io_context doomed;
    asio::co_spawn(doomed, take_one_of_two(witness), [](const std::exception_ptr&) {});
    doomed.poll();
    EXPECT_EQ(witness.frames(), 1);
  }
  EXPECT_EQ(witness.frames(), 0);
}

TEST(Adaptors, WhatATransformGivesMayReferToItsItemUntilTheNextPull) {
  asio::io_context io;
  for (const bool is_cancelled : {false, true}) {
    Witness witness;
    auto owners = transform(count_to(3), [&](int) { return witness.token; });
    auto views = transform(std::move(owners), [](const auto& owner) { return &owner; });
    auto last = take(merge(transform(std::move(views), std::identity())), is_cancelled ? 9 : 1);
    const std::shared_ptr<int>* view = run(io, last.next()).value();
    if (is_cancelled) last.cancel();
    ASSERT_EQ(witness.frames(), 1);
    EXPECT_EQ(*view, witness.token);
    last = from_vector(std::vector{view});
    EXPECT_EQ(witness.frames(), 0);
  }
}

async_generator<int> hopping(int first, int count) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  for (int i = 0; i < count; ++i) {
    if (i % 3 != 0) co_await asio::post(executor, asio::deferred);
    co_yield first + i;
  }
}

TEST(AdaptorsThreads, MergeLosesNothingAndKeepsEachSourcesOrderWithNoStrand) {
  asio::thread_pool pool(4);
  std::vector<async_generator<int>> sources;
  sources.reserve(8);
  for (int source = 0; source < 8; ++source) sources.push_back(hopping(source * 200, 200));
  const std::vector<int> items =
      asio::co_spawn(pool, to_vector(merge(std::move(sources))), asio::use_future).get();
  pool.join();
  ASSERT_EQ(items.size(), 1600U);
  std::vector<int> seen(8);
  for (const int item : items) ASSERT_EQ(item % 200, seen.at(item / 200)++);
}

TEST(BlockingRange, IsAnInputRangeThatGoesOnAfterABreak) {
  static_assert(std::ranges::input_range<blocking_range<std::unique_ptr<int>>>);
  blocking_range items(hopping(1, 5));
  EXPECT_EQ(*std::ranges::find(items, 2), 2);
  std::vector<int> rest;
  std::ranges::copy(std::move(items), std::back_inserter(rest));
  EXPECT_THAT(rest, ElementsAre(3, 4, 5));
}

async_generator<int> waiting_for_ever(Witness& witness) {
  const std::shared_ptr<int> held = witness.token;
  asio::steady_timer timer(co_await asio::this_coro::executor, std::chrono::hours(1));
  co_await timer.async_wait(asio::deferred);
}

TEST(BlockingRange, LeavingTheLoopEndsWhatStillWaits) {
  Witness witness;
  for (const int item : blocking_range(merge(waiting_for_ever(witness), count_to(9)))) {
    EXPECT_EQ(witness.frames(), 1);
    if (item == 2) break;
  }
  EXPECT_EQ(witness.frames(), 0);
}

TEST(BlockingRangeThreads, AStopRequestEndsAWaitWithAnError) {
  Witness witness;
  const std::stop_source stop;
  auto items = merge(waiting_for_ever(witness), count_to(1));
  items.cancel_on(stop.get_token());
  blocking_range range(std::move(items));
  auto at = range.begin();
  const std::jthread stopper([source = stop]() mutable { source.request_stop(); });
  EXPECT_EQ(error_of([&] { ++at; }).kind(), ErrorKind::cancelled);
}

}  // namespace cochat::test::adapting
